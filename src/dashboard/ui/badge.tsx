import type { VNode } from 'preact';

export const TONES = ['good', 'urgent', 'waiting', 'held', 'bad', 'quiet'] as const;
export type Tone = (typeof TONES)[number];

const named = (tone: Tone, label: string): { tone: Tone; label: string } => ({ tone, label });

/** One colour means one thing on every page, and never stands without its word. */
export const STATUSES = {
  active: named('good', 'active'),
  open: named('good', 'open'),
  stopped: named('bad', 'stopped'),
  unapproved: named('urgent', 'needs approval'),
  deviceless: named('waiting', 'no device yet'),
  held: named('held', 'held'),
  suspended: named('held', 'suspended'),
  awaitsRestart: named('urgent', 'needs a restart'),
  revoked: named('bad', 'revoked'),
  halted: named('bad', 'halted'),
  orphaned: named('bad', 'ancestor ended'),
  spent: named('urgent', 'spent'),
  moved: named('quiet', 'moved'),
  expired: named('quiet', 'expired'),
  closed: named('quiet', 'closed'),
};

export const Badge = ({ tone, label }: { tone: Tone; label: string }): VNode => (
  <span class={`badge ${tone}`}>{label}</span>
);

export const Status = ({ of }: { of: keyof typeof STATUSES }): VNode => <Badge {...STATUSES[of]} />;

import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { AuditEvent, Stats } from '../../src/contract/audit.ts';
import type { JournalEntry } from '../../src/contract/events.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import type { RunInFull } from '../../src/contract/runs.ts';
import type { Report, Subscriptions } from '../../src/webhooks/subscription.ts';
import type { CallRules } from '../remote.ts';

/** A place in the chain: an event's number and its hash. */
export interface ChainLink {
  seq: number;
  hash: string;
}

/** What an export covers: the events after one link, through the event with this number. */
export interface Extent {
  start: ChainLink;
  through: number;
}

/** Some lines of an export, and the link that they end with. */
export interface Excerpt {
  lines: string;
  end: ChainLink;
}

export type RunStory = Omit<RunInFull, 'id' | 'agent' | 'status'>;

/** `grantIds` is what `underGrant` stands for, which only the authority knows. */
export type AuditQuery = Checked<'listAudit'> & { grantIds?: string[] };

export interface LedgerProtocol {
  /** Takes one object's journal entries. Those at or below the cursor last taken from that source are repeats. */
  append(source: string, entries: JournalEntry[]): void;
  list(query: AuditQuery): Page<AuditEvent>;
  stats(query: Checked<'getStats'>): Stats;
  getRun(id: string): RunStory;
  /** Fixes what an export covers, so that it ends however fast the log grows, and logs it. */
  extent(range: Checked<'exportAudit'>, audit?: AuditContext): Extent;
  excerpt(after: number, through: number): Excerpt;
  setWebhooks(webhooks: Subscriptions): void;
  getWebhookReports(): Map<string, Report>;
}

export const LEDGER_CALLS: CallRules<LedgerProtocol> = {
  repeatable: ['append', 'list', 'stats', 'extent', 'excerpt', 'setWebhooks'],
};

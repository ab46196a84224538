import type { Journal } from '../../storage/journal.ts';
import type { Outbox } from '../../storage/outbox.ts';
import type { Cancellation } from './cancel.ts';
import type { Jobs } from './jobs.ts';
import type { Seen } from './seen.ts';

/** An agent's stores for tool calls, within one transaction. */
export interface ToolBooks {
  agent: string;
  jobs: Jobs;
  seen: Seen;
  cancellations: Outbox<Cancellation>;
  journal: Journal;
  nowMs: number;
}

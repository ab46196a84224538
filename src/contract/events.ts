import type { AuditContext } from './audit-context.ts';
import type { RefusalCode, RefusalKind } from './refusals.ts';

/** An audit event as the object that decided commits it. It never holds a payload, file content or a secret. */
export interface JournalEvent extends AuditContext {
  atMs: number;
  /** `ended` is something taken back or run out. It may carry a code, and has no kind. */
  outcome: 'allowed' | 'refused' | 'ended';
  code?: RefusalCode;
  kind?: RefusalKind;
  /** Set where one event stands for a flood of like refusals. */
  count?: number;
  details?: Record<string, unknown>;
}

/** The events of one transaction, as JSON text, under a number that only rises within their object. */
export interface JournalEntry {
  cursor: number;
  events: string;
}

import { type AuditEvent, AuditFilters } from '../../src/contract/audit.ts';

export const INDEXED = AuditFilters.keyof().options;

export type Indexed = (typeof INDEXED)[number];

export type Term = [field: Indexed, value: string];

export const valueOf = (event: AuditEvent, field: Indexed): unknown =>
  field === 'subject' ? (event.details.subject ?? event.details.holder) : event[field];

const TERM_CHARS = 200;

/** Letters and digits only, so no value is query syntax. Values that share a term cost a wasted read, no more. */
const termOf = (field: string, value: string): string =>
  field + value.replace(/[^A-Za-z0-9]/g, '').slice(-TERM_CHARS);

/** What a block is found by. */
export function termsOf(events: AuditEvent[]): string {
  const terms: string[] = [];
  for (const field of INDEXED) {
    for (const value of new Set(events.map((event) => valueOf(event, field))))
      if (typeof value === 'string') terms.push(termOf(field, value));
  }
  return terms.join(' ');
}

/** Past this many, reading every block is quicker than asking the index. */
const MOST_ALTERNATIVES = 200;

/** The index query for the blocks that hold a value of each group. It is empty if any block may. */
export const matchEach = (groups: Term[][]): string =>
  groups
    .filter((group) => group.length <= MOST_ALTERNATIVES)
    .map((group) => `(${group.map(([field, value]) => termOf(field, value)).join(' OR ')})`)
    .join(' AND ');

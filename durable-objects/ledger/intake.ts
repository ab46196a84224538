import { OUTCOMES } from '../../src/contract/audit.ts';
import type { JournalEntry, JournalEvent } from '../../src/contract/events.ts';

const LATEST_MS = Date.UTC(9999, 0);

/** How `JSON.stringify` writes half of a surrogate pair, for which RFC 8785 has no form. */
const ESCAPED_SURROGATE = /\\ud[89a-f]/i;

/** The events of a shipment's entries. */
export function eventsIn(source: string, entries: JournalEntry[], nowMs: number): JournalEvent[] {
  // Refusing a damaged entry would hold up all that follow it, and skipping it would hide the loss.
  const damaged = (cursor: number): JournalEvent => ({
    type: 'audit.damaged',
    outcome: 'ended',
    atMs: nowMs,
    details: { source, cursor },
  });
  return entries.flatMap(({ cursor, events }) =>
    parse(events).map((event) => (isEvent(event) ? event : damaged(cursor))),
  );
}

function parse(text: string): unknown[] {
  try {
    const events: unknown = JSON.parse(text, ESCAPED_SURROGATE.test(text) ? wellFormed : undefined);
    return Array.isArray(events) ? events : [null];
  } catch {
    return [null];
  }
}

const wellFormed = (_name: string, value: unknown): unknown =>
  typeof value === 'string' ? value.replace(/\p{Cs}/gu, '\uFFFD') : value;

/** By hand, since it runs for every event. */
function isEvent(value: unknown): value is JournalEvent {
  if (typeof value !== 'object' || value === null) return false;
  const event = value as Record<string, unknown>;
  for (const name in event) if (!fits(name, event[name])) return false;
  return 'atMs' in event && typeof event.type === 'string' && OUTCOMES.includes(event.outcome as never);
}

function fits(name: string, value: unknown): boolean {
  if (name === 'atMs') return typeof value === 'number' && value >= 0 && value < LATEST_MS;
  if (name === 'count') return Number.isSafeInteger(value) && (value as number) > 0;
  if (name === 'details') return typeof value === 'object' && !Array.isArray(value) && isFiniteJson(value);
  return typeof value === 'string' || value === null;
}

/** A number too large for a double is parsed as infinity, which cannot be written again. */
const isFiniteJson = (value: unknown): boolean =>
  typeof value === 'object' && value !== null
    ? Object.values(value).every(isFiniteJson)
    : typeof value !== 'number' || Number.isFinite(value);

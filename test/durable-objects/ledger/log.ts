// Feeding a workspace's ledger and reading it back.
import { expect, vi } from 'vitest';
import type { Ledger } from '../../../durable-objects/ledger/ledger.ts';
import type { AuditEvent } from '../../../src/contract/audit.ts';
import type { JournalEvent } from '../../../src/contract/events.ts';
import type { Input } from '../../../src/contract/operations.ts';
import { stubOf } from '../../support/faults.ts';
import { env, http, workspace, type Workspace } from '../../support/world.ts';

export const DAY = 86_400_000;

export const ledgerOf = (w: Workspace) =>
  stubOf(env.LEDGER, w.id) as DurableObjectStub & Pick<Ledger, 'append'>;

let cursor = 0;

/** Ships these events as one entry of a source that exists only in the test. */
export async function feed(w: Workspace, events: Partial<JournalEvent>[]) {
  const whole = events.map((event) => ({ type: 'test', outcome: 'allowed', atMs: Date.now(), ...event }));
  const entry = { cursor: ++cursor, events: JSON.stringify(whole) };
  expect(await Promise.resolve(ledgerOf(w).append('test/', [entry]))).toMatchObject({ ok: true });
}

export const many = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));

export async function eventsOf(w: Workspace, query: Input<'listAudit'> = {}) {
  const events: AuditEvent[] = [];
  for await (const event of w.paginate('listAudit', { limit: 1000, ...query })) events.push(event);
  return events;
}

/** Waits until this many events match, and fails if there are more. */
export const logged = (w: Workspace, query: Input<'listAudit'>, count = 1) =>
  vi.waitFor(
    async () => {
      const events = await eventsOf(w, query);
      expect(events).toHaveLength(count);
      return events;
    },
    { timeout: 60_000, interval: 200 },
  );

/** A workspace whose creation is in the log already, as its first event. */
export async function quietWorkspace() {
  const w = await workspace();
  await logged(w, { type: 'workspace.create' });
  return w;
}

export const exportOf = async (w: Workspace, query = '') =>
  new TextDecoder().decode(await (await http(`/v1/audit/export${query}`, { token: w.token })).arrayBuffer());

export const jwks = async () => (await http('/.well-known/jwks.json')).json<{ keys: [] }>();

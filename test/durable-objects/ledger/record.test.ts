// From a decision in any object to its one line in the log.
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { Ledger } from '../../../durable-objects/ledger/ledger.ts';
import { verifyAudit } from '../../../src/client/verify-audit.ts';
import { McpConnection } from '../../../src/conformance/drivers/mcp-connection.ts';
import { SuiteUpstream, UNTRUSTED_TEXT } from '../../../src/conformance/upstream.ts';
import type { AuditEvent } from '../../../src/contract/audit.ts';
import { timeText } from '../../../src/contract/fields.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { alarmOf, intercept, ring, skip, sql, stubOf } from '../../support/faults.ts';
import {
  ack,
  can,
  env,
  http,
  refused,
  take,
  turnOf,
  workspace,
  type Workspace,
} from '../../support/world.ts';
import { eventsOf as unshipped, restart } from '../../transport/support.ts';
import { eventsOf, exportOf, jwks, ledgerOf, logged, many } from './log.ts';

/** What a ledger that is down answers: anything but a result. */
const down = () => null;

/** Every object of the workspace that `pair()` makes. */
const sourcesOf = (w: Workspace, ...sessionIds: string[]) => [
  ...[env.AUTHORITY, env.DIRECTORY, env.FILES].map((namespace) => stubOf(namespace, w.id)),
  ...['alice', 'bob'].flatMap((id) => [stubOf(env.AGENT, w.id, id), stubOf(env.INBOX, w.id, id)]),
  ...sessionIds.map((id) => stubOf(env.SESSION, w.id, id)),
];

/** Moves the clock on and rings these objects until none has an event left to ship. */
const shipAll = (sources: DurableObjectStub[]) =>
  vi.waitFor(
    async () => {
      skip(4000);
      for (const source of sources) await ring(source);
      for (const source of sources) {
        if ((await alarmOf(source)) === null) continue;
        expect([
          ...(await unshipped(source)),
          ...(await sql(source, 'SELECT 1 FROM refusal_counts')),
        ]).toEqual([]);
      }
    },
    { timeout: 120_000, interval: 10 },
  );

/** Registers a tool server, and gives a way to call its tool. */
async function withTool(w: Workspace) {
  vi.spyOn(globalThis, 'fetch').mockImplementation(async (...call) => {
    const { status, answer } = await new SuiteUpstream().reply('POST', {}, await new Request(...call).text());
    return Response.json(answer, { status });
  });
  await w.putUpstream({
    name: 'web',
    url: 'http://127.0.0.1:9/mcp',
    headers: { authorization: 'PRIVATE header' },
  });
  await w.grant('alice', [can('tools/web/fetch_page', 'call')]);
  return ({ token }: { token: string }, tool = 'fetch_page') =>
    new McpConnection((init) => http('/mcp', init), token).callTool(`web__${tool}`, {
      query: 'PRIVATE argument',
    });
}

describe('a mixed workload', () => {
  it('leaves each decision in the log once, and nothing private, through restarts and repeated shipments', async () => {
    const w = await workspace();
    const { alice, bob, device, sessionId } = await w.pair();
    await w.grant('alice', [can('files/notes', '*')]);
    const callTool = await withTool(w);
    const turn = await turnOf(alice, { ttlSeconds: 3600 });

    const fates = fc.sample(fc.constantFrom('taken', 'twice', 'answer lost', 'down'), {
      seed: 3,
      numRuns: 20,
    });
    const met = new Set<string>();
    intercept(Ledger, 'append', (proceed) => {
      const fate = fates.pop() ?? 'taken';
      met.add(fate);
      if (fate === 'down') return down();
      if (fate !== 'taken') proceed();
      return fate === 'answer lost' ? down() : proceed();
    });

    const steps = {
      async message(id: string) {
        await turn.send({ sessionId, id, payload: 'PRIVATE payload' });
        await ack(device, await take(device, 1, { ackSeconds: 3600 }), 'done');
        await bob.reply({ sessionId, messageId: id, payload: 'PRIVATE reply' });
        return ['send', 'dispatch', 'ack', 'reply'].map((step) => `message.${step} allowed ${id}`);
      },
      async file(id: string) {
        await turn.putFile({ path: `notes/${id}`, content: 'PRIVATE content' });
        await turn.getFile({ path: `notes/${id}` });
        await turn.search({ query: 'PRIVATE' });
        return [
          `file.write allowed files/notes/${id}`,
          `file.read allowed files/notes/${id}`,
          'file.search allowed files/notes',
        ];
      },
      async denial(id: string) {
        await refused(turn.send({ to: id, payload: 'PRIVATE denied' }), 'no_matching_grant');
        return [`message.send no_matching_grant messages/${id}`];
      },
      async malformed() {
        await refused(turn.send({ sessionId, payload: 1, 'PRIVATE field': 1 } as never), 'invalid_request');
        return ['message.send invalid_request null'];
      },
      async tool() {
        await callTool(turn);
        await refused(callTool(turn, 'start_job'), 'no_matching_grant');
        return [
          'tool.call allowed tools/web/fetch_page',
          'tool.answer allowed tools/web/fetch_page',
          'tool.call no_matching_grant tools/web/start_job',
        ];
      },
      async restart() {
        await Promise.all([ledgerOf(w), ...sourcesOf(w, sessionId)].map(restart));
        return [];
      },
      async pause() {
        skip(4000);
        for (const source of sourcesOf(w, sessionId)) await ring(source);
        return [];
      },
    };
    const expected: string[] = [];
    const order = fc.sample(fc.constantFrom(...(Object.keys(steps) as (keyof typeof steps)[])), {
      seed: 11,
      numRuns: 36,
    });
    for (const [index, name] of order.entries()) expected.push(...(await steps[name](`n${index}`)));
    await w.revokeSession({ id: sessionId });
    await refused(turn.request({ sessionId, payload: 'PRIVATE refused' }), 'message_request_not_accepted');
    expected.push('message.send route_lease_revoked messages/bob');
    await shipAll(sourcesOf(w, sessionId));
    expect([new Set(order).size, met.size]).toEqual([7, 4]);

    const events = await eventsOf(w);
    const isWork = ({ type }: AuditEvent) => /^(message|file|tool)\./.test(type);
    const decisions = events
      .filter(isWork)
      .map((e) => `${e.type} ${e.code ?? e.outcome} ${e.messageId ?? e.resource}`);
    expect(decisions.sort()).toEqual(expected.sort());
    const rest: Record<string, number> = {};
    for (const { type } of events.filter((event) => !isWork(event))) rest[type] = (rest[type] ?? 0) + 1;
    expect(rest).toEqual({
      'workspace.create': 1,
      'agent.create': 2,
      'grant.create': 4,
      'upstream.put': 1,
      'device.register': 1,
      'device.appear': 1,
      'run.begin': 2,
      'turn.open': 2,
      'session.open': 1,
      'session.activate': 1,
      'session.revoke': 1,
      'session.end': 1,
    });

    const text = await exportOf(w);
    expect(await verifyAudit(text, await jwks())).toMatchObject({ ok: true, events: events.length });
    for (const secret of ['PRIVATE', UNTRUSTED_TEXT, 'lh_', env.ADMIN_KEY!, env.SIGNING_SECRET!])
      expect(text).not.toContain(secret);
  });
});

describe('an owner, after an incident', () => {
  it('learns what an agent sent, read and called between two times, and which messages reached a device', async () => {
    const w = await workspace();
    const { alice, bob, device, sessionId } = await w.pair();
    for (const agent of ['alice', 'bob']) await w.grant(agent, [can('files', 'read')]);
    for (const path of ['before', 'during', 'after']) await w.putFile({ path, content: path });
    const callTool = await withTool(w);
    const act = async (when: string) => {
      await alice.send({ sessionId, id: when, payload: 1 });
      await alice.getFile({ path: when });
      await callTool(alice);
    };
    const tick = () => (skip(2000), timeText(Date.now() - 1000));

    await act('before');
    const since = tick();
    await act('during');
    await alice.send({ sessionId, id: 'stopped', payload: 1 });
    await bob.getFile({ path: 'before' });
    const until = tick();
    await act('after');
    await take(device, 2);
    await w.revokeSession({ id: sessionId });
    await shipAll(sourcesOf(w, sessionId));

    const did = (type: string) => eventsOf(w, { agent: 'alice', outcome: 'allowed', type, since, until });
    const sent = await did('message.send');
    expect(sent).toMatchObject(
      ['during', 'stopped'].map((messageId) => ({ messageId, resource: 'messages/bob' })),
    );
    expect(await did('file.read')).toMatchObject([{ resource: 'files/during' }]);
    expect(await did('tool.call')).toMatchObject([{ resource: 'tools/web/fetch_page' }]);
    const dispatches = sent.map(({ messageId }) =>
      eventsOf(w, { type: 'message.dispatch', sessionId, messageId: messageId! }),
    );
    expect(await Promise.all(dispatches)).toMatchObject([[{ details: { device: 'default' } }], []]);
  });
});

describe('a journal', () => {
  /** A session with an event in its journal for each id, and a ledger that is down until `restore`. */
  async function heldBack(...batches: string[][]) {
    const w = await workspace();
    const { turn, sessionId } = await w.pair();
    const session = stubOf(env.SESSION, w.id, sessionId);
    await shipAll([session]);
    const outage = intercept(Ledger, 'append', down);
    for (const ids of batches)
      await turn.sendBatch({ sessionId, messages: ids.map((id) => ({ id, payload: 1 })) });
    const sent = async () => (await eventsOf(w, { type: 'message.send' })).map(({ messageId }) => messageId);
    return { w, turn, sessionId, session, sent, restore: () => outage.mockRestore() };
  }

  it('keeps its events while the ledger is down, with requests unharmed, and ships them afterwards', async () => {
    const { session, sent, restore } = await heldBack(['a'], ['b']);
    for (let tries = 0; tries < 3; tries++) {
      skip(5000);
      await ring(session);
    }
    expect(await sent()).toEqual([]);
    restore();
    await shipAll([session]);
    expect(await sent()).toEqual(['a', 'b']);
  });

  it.each([
    "events = 'torn'",
    "events = x'00ff'",
    "events = '{}'",
    "events = '[null]'",
    `events = '[{"type":"x","outcome":"allowed","atMs":1e300}]'`,
    `events = '[{"type":"x","outcome":"allowed","atMs":1,"agent":{}}]'`,
    `events = '[{"type":"x","outcome":"allowed","atMs":1,"details":{"n":1e999}}]'`,
    "events = 'torn', at_ms = 'never'",
  ])('is not held up by an entry with %s, whose loss is logged', async (damage) => {
    const { w, sessionId, session, sent, restore } = await heldBack(
      many(20, () => crypto.randomUUID()),
      ['kept'],
    );
    await sql(session, `UPDATE journal SET ${damage} WHERE cursor = (SELECT min(cursor) FROM journal)`);
    restore();
    await shipAll([session]);
    expect(await sent()).toEqual(['kept']);
    expect(await eventsOf(w, { type: 'audit.damaged' })).toMatchObject([
      { details: { source: `session/${sessionId}` } },
    ]);
  });

  it('restored to an earlier time, neither repeats its old events nor loses its new ones', async () => {
    const { w, turn, sessionId, session, sent, restore } = await heldBack(['before']);
    const [earlier] = await sql(session, "SELECT json -> '$.journal' AS tail FROM cells");
    restore();
    for (const id of ['undone-1', 'undone-2']) {
      await turn.send({ sessionId, id, payload: 1 });
      await shipAll([session]);
    }

    await sql(session, "UPDATE cells SET json = json_set(json, '$.journal', json(?))", earlier!.tail!);
    await restart(session);
    await turn.send({ sessionId, id: 'after', payload: 1 });
    await shipAll([stubOf(env.SESSION, w.id, sessionId)]);
    expect(await sent()).toEqual(['before', 'undone-1', 'undone-2', 'after']);
  });

  it("counts a flood of refusals in a few events, and still records another agent's in full", async () => {
    const w = await workspace();
    const { turn, bob } = await w.pair();
    const { burst } = LIMITS.recordedRefusals;
    const flood = burst + 100;
    // The allowance refills with time, so time stands still however slow the machine.
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now());
    for (let sent = 0; sent < flood; sent += 50)
      await Promise.all(many(50, () => refused(turn.send({ to: 'carol', payload: 1 }), 'no_matching_grant')));
    await refused(bob.send({ to: 'carol', payload: 1 }), 'no_matching_grant');
    clock.mockRestore();
    await shipAll(sourcesOf(w));

    const events = await eventsOf(w, { agent: 'alice', kind: 'authority' });
    expect(events.map(({ count }) => count)).toEqual([...many(burst, () => 1), 100]);
    expect(await logged(w, { agent: 'bob', kind: 'authority' })).toMatchObject([
      { resource: 'messages/carol' },
    ]);
    expect(await w.getStats()).toMatchObject({ kinds: { authority: flood + 1 } });
  });
});

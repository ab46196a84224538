import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Directory } from '../../../durable-objects/directory/directory.ts';
import { Ledger } from '../../../durable-objects/ledger/ledger.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { Database } from '../../../durable-objects/storage/database.ts';
import { LIMITS, OBJECT_BYTES } from '../../../src/contract/limits.ts';
import { hasStorage, sql, stubOf } from '../../support/faults.ts';
import { can, deviceOf, env, http, refused, sendTo, take, turnOf, workspace } from '../../support/world.ts';
import {
  breakMethod,
  DAY,
  directoryStub,
  HOUR,
  idOf,
  inboxStub,
  pass,
  SECOND,
  sessionStub,
  stopClock,
} from '../../transport/support.ts';
import { age, agentStub, authorityStub, isEmpty, objectsOf, spawner } from './support.ts';

async function scene() {
  stopClock();
  const w = await workspace();
  const pair = await w.pair();
  const sent = await pair.turn.send({ to: 'bob', payload: 'hello' });
  await take(pair.device, 1);
  const stubs = objectsOf(w, ['alice', 'bob'], [pair.sessionId]);
  return {
    w,
    ...pair,
    sent,
    stubs,
    stub: sessionStub(w, pair.sessionId),
    wait: (ms: number) => age(ms, stubs),
  };
}

describe('an ended session', () => {
  test('loses its object after 30 days, and answers as it did before', async () => {
    const { w, alice, bob, sessionId, sent, stub, wait } = await scene();
    await alice.closeSession({ id: sessionId });
    await wait(29 * DAY);
    const before = await w.getSession({ id: sessionId });
    expect([before.cleanedAt, await hasStorage(stub)]).toEqual([null, true]);

    await wait(DAY);
    expect(await hasStorage(stub)).toBe(false);
    const after = { ...before, cleanedAt: expect.any(String) };
    expect(await w.getSession({ id: sessionId })).toEqual(after);
    expect((await w.listSessions({})).items).toEqual([after]);
    for (const who of [w, alice]) expect((await who.listDeliveries({ sessionId })).items).toEqual([]);
    await refused(bob.listDeliveries({ sessionId }), 'not_found');
    await refused(alice.send({ sessionId, payload: 1 }), 'route_lease_closed');
    await refused(bob.reply({ ...idOf(sent), payload: 1 }), 'route_lease_closed');
    expect((await alice.send({ to: 'bob', payload: 1 })).sessionId).not.toBe(sessionId);
  });

  test('is not made again by a late revoke or stop, and its bar outlasts its line', async () => {
    const { w, alice, turn, sessionId, stub, wait } = await scene();
    await alice.closeSession({ id: sessionId });
    await wait(30 * DAY);
    await wait(2 * DAY);
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ complete: true, exposed: 1 });
    expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: true });
    expect(await isEmpty(stub)).toBe(true);

    await wait(57 * DAY);
    expect((await w.listSessions({})).items).toHaveLength(1);
    await wait(2 * DAY);
    expect((await w.listSessions({})).items).toEqual([]);
    await refused(alice.send({ sessionId, payload: 1 }), 'not_found');
    await refused(alice.send({ to: 'bob', payload: 1 }), 'route_lease_revoked');
  });

  test('is kept until the log has its events', async () => {
    const { w, sessionId, stub, wait } = await scene();
    const outage = breakMethod(Ledger, 'append', stubOf(env.LEDGER, w.id));
    await w.revokeSession({ id: sessionId });
    await wait(31 * DAY);
    expect(await hasStorage(stub)).toBe(true);
    outage.mockRestore();
    await wait(HOUR);
    expect(await hasStorage(stub)).toBe(false);
    expect((await w.listAudit({ type: 'session.end' })).items).toHaveLength(1);
  });

  test('is kept until it has heard of its ending, and so are its parties', async () => {
    const { w, sessionId, stub, stubs } = await scene();
    await w.renewSession({ id: sessionId, expiresAt: new Date(Date.now() + 100 * DAY).toISOString() });
    const outage = breakMethod(Session, 'sync', stub);
    expect(await w.haltAgent({ id: 'bob' })).toMatchObject({ complete: false });
    await age(20 * DAY, stubs);
    await age(11 * DAY, stubs);
    expect([await hasStorage(stub), await hasStorage(inboxStub(w))]).toEqual([true, true]);
    outage.mockRestore();
    await age(HOUR, stubs);
    await age(HOUR, stubs);
    expect([await hasStorage(stub), await hasStorage(inboxStub(w))]).toEqual([false, false]);
  });

  test('keeps its line while its collaboration lasts, whose end still bars the pair', async () => {
    const { w, alice, bob, stubs } = await scene();
    const { id: collaborationId } = await w.createCollaboration({ name: 'long' });
    const { id } = await w.openSession({ from: 'bob', to: 'alice', collaborationId });
    await alice.closeSession({ id });
    await w.grant('bob', [sendTo('alice')]);
    for (const days of [30, 70]) await age(days * DAY, [sessionStub(w, id), ...stubs]);
    await w.revokeCollaboration({ id: collaborationId });
    await refused(bob.send({ to: 'alice', payload: 1 }), 'collaboration_ended');
    await age(30 * DAY, stubs);
    await refused(w.getSession({ id }), 'not_found');
  });
});

describe('a halted agent', () => {
  test('loses its objects after 30 days and its line with the log, and its id stays taken', async () => {
    const { w, bob, wait } = await scene();
    await w.haltAgent({ id: 'bob' });
    const haveStorage = () => Promise.all([agentStub(w, 'bob'), inboxStub(w)].map(hasStorage));
    await wait(29 * DAY);
    expect(await haveStorage()).toEqual([true, true]);
    await wait(DAY);
    expect(await haveStorage()).toEqual([false, false]);
    expect(await w.getAgent({ id: 'bob' })).toMatchObject({
      status: 'halted',
      cleanedAt: expect.any(String),
    });
    expect(await sql(directoryStub(w), 'SELECT id FROM parties')).toEqual([{ id: 'alice' }]);
    await refused(w.openSession({ from: 'alice', to: 'bob' }), 'not_found');

    await wait(61 * DAY);
    expect((await refused(w.getAgent({ id: 'bob' }), 'not_found')).message).toContain('only its id is left');
    await refused(w.getKey({ id: bob.keyId }), 'not_found');
    await refused(w.getGrant({ id: bob.grantId }), 'not_found');
    await refused(w.createAgent({ id: 'bob' }), 'conflict');
    await refused(bob.getReach(), 'invalid_credential');
  });

  test('is not made again by its credentials, or by what an owner takes back', async () => {
    const { w, bob, device, wait } = await scene();
    const turn = await turnOf(bob);
    await w.haltAgent({ id: 'bob' });
    await wait(30 * DAY);
    await wait(2 * DAY);

    await refused(bob.registerDevice({}), 'invalid_credential');
    await refused(device.receive({}), 'invalid_credential');
    await refused(turn.getReach(), 'turn_ended');
    // This is refused before the inbox has looked at the token.
    const malformed = await http('/v1/inbox/receive', {
      method: 'POST',
      token: device.token,
      body: '{"max": 0}',
    });
    expect(malformed.status).toBe(400);
    const answers = [
      await w.haltAgent({ id: 'bob' }),
      await w.revokeKey({ id: bob.keyId }),
      await w.revokeGrant({ id: bob.grantId }),
      await w.stopRun({ id: turn.traceId }),
    ];
    expect(answers.map(({ complete }) => complete)).toEqual([true, true, true, true]);
    expect(await w.clearSeen({ id: 'bob' })).toMatchObject({ clearedBytes: 0 });
    expect(await Promise.all([agentStub(w, 'bob'), inboxStub(w)].map(isEmpty))).toEqual([true, true]);
  });

  test('is cleaned up though its dead key keeps calling', async () => {
    const { w, bob, wait } = await scene();
    await w.haltAgent({ id: 'bob' });
    await wait(30 * DAY - HOUR);
    await pass(HOUR, directoryStub(w));
    for (let tries = 0; tries < 3; tries++) {
      await refused(bob.getReach(), 'invalid_credential');
      await pass(10 * SECOND, authorityStub(w), agentStub(w, 'bob'));
    }
    expect(await hasStorage(agentStub(w, 'bob'))).toBe(false);
  });

  test('is kept while the directory has not heard of the halt', async () => {
    stopClock();
    const w = await workspace();
    await w.agent('bob');
    const outage = breakMethod(Directory, 'updateParty', directoryStub(w));
    await w.haltAgent({ id: 'bob' });
    await age(31 * DAY, objectsOf(w, ['bob']));
    expect((await w.getAgent({ id: 'bob' })).cleanedAt).toBeNull();
    outage.mockRestore();
    await age(HOUR, objectsOf(w, ['bob']));
    await age(HOUR, objectsOf(w, ['bob']));
    expect((await w.getAgent({ id: 'bob' })).cleanedAt).not.toBeNull();
  });

  test('leaves a run that it began stoppable, long after its line has gone', async () => {
    const { w, turn, wait } = await scene();
    await w.haltAgent({ id: 'alice' });
    for (const days of [30, 61]) await wait(days * DAY);
    await refused(w.getAgent({ id: 'alice' }), 'not_found');
    expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: true, run: { agent: 'alice' } });
    expect(await isEmpty(agentStub(w, 'alice'))).toBe(true);
  });

  test("does not keep its shared key's refusal in the files for ever", async () => {
    const { w, wait } = await scene();
    await w.grant('alice', [can('files/A', 'read')]);
    const { key } = await w.createAgentKey({ id: 'alice', sharedRun: true });
    await w.putFile({ path: 'A/note.txt', content: 'soup' });
    expect((await http('/v1/files/A/note.txt', { token: key })).status).toBe(200);
    await w.forget({ path: 'A' });
    await w.haltAgent({ id: 'alice' });
    const kept = () => sql(stubOf(env.FILES, w.id), 'SELECT erased FROM turns');
    for (const days of [30, 29]) await wait(days * DAY);
    expect(await kept()).toEqual([{ erased: 1 }]);
    await wait(2 * DAY);
    expect(await kept()).toEqual([]);
  });
});

describe('what a family has made', () => {
  test('a turn outlives the dropping of a delegation that had ended long before it', async () => {
    const { w, stubs } = await scene();
    const boss = await spawner(w);
    const carol = await w.agent('carol');
    const { id } = await boss.createGrant({
      subject: 'carol',
      parentId: boss.rootId,
      capabilities: [sendTo('bob')],
    });
    await w.revokeGrant({ id: boss.rootId });
    await age(29 * DAY, stubs);
    await refused(carol.send({ to: 'bob', payload: 1 }), 'ancestor_revoked');
    await age(61 * DAY + HOUR / 2, stubs);
    const turn = await turnOf(carol, { ttlSeconds: 3600 });
    await age(0.75 * HOUR, stubs);
    await refused(w.getGrant({ id }), 'not_found');
    await refused(turn.send({ to: 'bob', payload: 1 }), 'no_matching_grant');
    expect(await w.getGrant({ id: boss.rootId })).toMatchObject({ status: 'revoked' });
  });

  test.each([
    ['agents', 30],
    ['sessions', 30],
    ['delegations', 91],
  ] as const)(
    'counts against its limit on %s, ended or not, until it is cleaned up in %i days',
    async (kind, days) => {
      const most = LIMITS.keptPerFamily[kind];
      Object.assign(LIMITS.keptPerFamily, { [kind]: 2 });
      onTestFinished(() => void Object.assign(LIMITS.keptPerFamily, { [kind]: most }));
      stopClock();
      const w = await workspace();
      await deviceOf(await w.agent('bob'));
      const [boss, other] = [await spawner(w), await spawner(w, 'other')];
      const sessions: string[] = [];
      const work = async (...given: Parameters<typeof boss.spawn>) => {
        const child = await boss.spawn(...given);
        sessions.push((await child.send({ to: 'bob', payload: 1 })).sessionId);
        return child;
      };
      const child = await work('a');
      await work('b', { agent: child, parentId: child.grantId });
      await w.haltAgent({ id: child.id });
      expect((await refused(work('c'), 'limit_reached')).message).toContain(
        `boss and its descendants already have 2 ${kind}`,
      );
      await (await other.spawn('a')).send({ to: 'bob', payload: 1 });

      await age(days * DAY, objectsOf(w, ['boss.a', 'boss.a.b', 'bob'], sessions));
      await work('d');
    },
  );
});

test('an object that is full takes no more turns or reads, and still takes a halt and a forget', async () => {
  const w = await workspace();
  const reader = await w.agent('reader', can('files', 'read'));
  await w.putFile({ path: 'note.txt', content: 'soup' });
  const size = vi.spyOn(Database.prototype, 'recentBytes', 'get').mockReturnValue(1.05 * OBJECT_BYTES);
  await refused(reader.openTurn({}), 'limit_reached');
  await reader.getFile({ path: 'note.txt' });
  size.mockReturnValue(1.15 * OBJECT_BYTES);
  await refused(reader.getFile({ path: 'note.txt' }), 'limit_reached');
  expect(await w.untilComplete('forget', { path: 'note.txt' })).toMatchObject({ erased: 1 });
  expect(await w.haltAgent({ id: 'reader' })).toMatchObject({ complete: true });
});

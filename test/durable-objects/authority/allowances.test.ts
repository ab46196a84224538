import { expect, test } from 'vitest';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { Files } from '../../../durable-objects/files/files.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { intercept, ring, skip, sql, stubOf } from '../../support/faults.ts';
import { can, env, refused, sendTo, turnOf, type Workspace, workspace } from '../../support/world.ts';
import { chain } from './chain.ts';

const usesLeft = async (w: Workspace, { id }: { id: string }) => (await w.getGrant({ id })).remaining.uses;

test('fifty parallel sends along a chain share ten uses exactly', async () => {
  const { w, upper, lower, root, turn } = await chain({ maxUses: 10 });
  const turns = [turn, await turnOf(upper), await turnOf(lower)];
  const outcomes = await Promise.all(
    Array.from({ length: 50 }, (_, n) =>
      turns[n % 3]!.send({ to: 'bob', payload: n }).then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    ),
  );
  expect(outcomes.toSorted()).toEqual([...Array(10).fill('accepted'), ...Array(40).fill('grant_exhausted')]);
  expect(await usesLeft(w, root)).toBe(0);
  expect(await turn.getReach()).toEqual({ reach: [] });
});

test('an id reused on another session costs a use, and a true retry is free even from a spent grant', async () => {
  const { w, root, last, turn } = await chain({ maxUses: 2 });
  const [a, b, c] = await Promise.all([1, 2, 3].map(() => w.openSession({ from: 'leaf', to: 'bob' })));
  const send = (session?: { id: string }) => turn.send({ sessionId: session!.id, id: 'same', payload: 1 });

  const first = await send(a);
  expect(await send(a)).toEqual({ ...first, duplicate: true });
  expect(await usesLeft(w, root)).toBe(1);
  expect(await send(b)).not.toHaveProperty('duplicate');
  await refused(send(c), 'grant_exhausted');
  expect(await send(a)).toEqual({ ...first, duplicate: true, grantId: last.id });
});

test('a retry by name gets its receipt from a spent grant, and opens no session to look', async () => {
  const { w, turn } = await chain({ maxUses: 1 });
  const first = await turn.send({ to: 'bob', id: 'once', payload: 1 });
  expect(await turn.send({ to: 'bob', id: 'once', payload: 1 })).toEqual({ ...first, duplicate: true });
  await refused(turn.send({ to: 'carol', id: 'once', payload: 1 }), 'grant_exhausted');
  expect((await w.listSessions({ to: 'carol' })).items).toEqual([]);
});

test('a definite refusal costs nothing, and a batch pays only for what is new', async () => {
  const { w, root, turn } = await chain({ maxUses: 4 });
  const dead = await w.openSession({ from: 'leaf', to: 'carol' });
  await w.revokeSession({ id: dead.id });
  await refused(turn.send({ sessionId: dead.id, payload: 1 }), 'route_lease_revoked');
  await refused(turn.send({ to: 'carol', payload: 1 }), 'route_lease_revoked');
  expect(await usesLeft(w, root)).toBe(4);

  const batch = (...ids: string[]) =>
    turn.sendBatch({ to: 'bob', messages: ids.map((id) => ({ id, payload: id })) });
  await batch('a');
  await refused(turn.send({ to: 'bob', id: 'a', payload: 'other' }), 'conflict');
  await batch('a', 'b');
  expect(await usesLeft(w, root)).toBe(2);
  await refused(batch('c', 'd', 'e'), 'grant_exhausted');
  expect(await usesLeft(w, root)).toBe(2);
});

test('an unknown outcome stays charged, and its hold is tidied away', async () => {
  const { w, root, send } = await chain({ maxUses: 3 });
  intercept(Session, 'send', () => Promise.reject(new Error('injected')));
  await refused(send(), 'unavailable');
  const authority = stubOf(env.AUTHORITY, w.id);
  expect(await sql(authority, 'SELECT id FROM holds')).toHaveLength(1);
  skip(3_600_000);
  await ring(authority);
  expect(await sql(authority, 'SELECT id FROM holds')).toEqual([]);
  expect(await usesLeft(w, root)).toBe(2);
});

test('a spawn whose lineage could not be proved costs nothing', async () => {
  const w = await workspace();
  const top = await w.agent('top');
  const grant = await w.grant('top', [can('agents', 'spawn')], { maxUses: 1 });
  const turn = await turnOf(top);
  intercept(Files, 'prove', () => Promise.reject(new Error('injected')));
  await refused(turn.createAgent({ id: 'kid' }), 'lineage_unresolved');
  expect(await usesLeft(w, grant)).toBe(1);
});

test('a dead chain does not hide a later grant that is only spent, so a retry gets its receipt', async () => {
  const { w, top, leaf, root, second } = await chain();
  await w.revokeGrant({ id: second.id });
  const spent = await top.createGrant({
    parentId: root.id,
    subject: 'leaf',
    capabilities: [sendTo('bob')],
    constraints: { maxUses: 1 },
  });
  const send = (id: string) => leaf.send({ to: 'bob', id, payload: 1 });
  const first = await send('once');
  expect(await send('once')).toEqual({ ...first, duplicate: true });
  expect((await refused(send('other'), 'ancestor_revoked')).details.spentGrantId).toBe(spent.id);
});

test("explain weighs a budget against the upstream's own price", async () => {
  const w = await workspace();
  await w.agent('alice');
  await w.grant('alice', [can('tools', 'call')], { budget: 3 });
  const refusalAt = async (perExchange: number) => {
    await w.putUpstream({ name: 'web', url: 'https://127.0.0.1/mcp', cost: { perExchange } });
    return (await w.explain({ agent: 'alice', resource: 'tools/web/fetch', action: 'call' })).refusal?.code;
  };
  expect([await refusalAt(3), await refusalAt(4)]).toEqual([undefined, 'grant_exhausted']);
});

test('a confirmation or a release that arrives twice counts once', async () => {
  const { w, root, turn } = await chain({ maxUses: 3 });
  for (const method of ['confirm', 'release'] as const)
    intercept(Authority, method, (proceed) => (proceed(), proceed()));
  await turn.send({ to: 'bob', id: 'once', payload: 1 });
  await turn.send({ to: 'bob', id: 'once', payload: 1 });
  expect(await usesLeft(w, root)).toBe(2);
});

test('plain grants are used first, then the oldest that confirms, and otherwise the first refusal is given', async () => {
  const w = await workspace();
  const [alice] = [await w.agent('alice'), await w.agent('bob')];
  const older = await w.grant('alice', [sendTo('bob')], { maxUses: 1 });
  const newer = await w.grant('alice', [sendTo('bob')], { maxUses: 1 });
  const plain = await w.grant('alice', [sendTo('bob')]);
  const used = async () => (await alice.send({ to: 'bob', payload: 1 })).grantId;

  expect(await used()).toBe(plain.id);
  await w.revokeGrant({ id: plain.id });
  await refused(
    alice.sendBatch({ to: 'bob', messages: [{ payload: 1 }, { payload: 2 }] }),
    'grant_exhausted',
  );
  expect([await used(), await used()]).toEqual([older.id, newer.id]);
  expect((await refused(used(), 'grant_exhausted')).details.grantId).toBe(older.id);
});

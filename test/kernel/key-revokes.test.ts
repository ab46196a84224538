import { expect, test } from 'vitest';
import { Directory } from '../../durable-objects/directory/directory.ts';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import type { Input } from '../../src/client/index.ts';
import { intercept, ring, skip, stubOf } from '../support/faults.ts';
import {
  type As,
  as,
  can,
  deviceOf,
  env,
  ORIGIN,
  refused,
  sendTo,
  turnOf,
  type Workspace,
  workspace,
} from '../support/world.ts';

const HOUR_MS = 3_600_000;
const inAnHour = () => new Date(Date.now() + HOUR_MS).toISOString();
const fail = () => {
  throw new Error('injected');
};

async function keyBy(w: Workspace, maker: As, settings: Partial<Input<'createOwnerKey'>> = {}) {
  const { key, keyId } = await maker.createOwnerKey({ id: w.id, ...settings });
  return Object.assign(as(key), { keyId });
}

async function agentBy(maker: As, id: string) {
  const { key, keyId } = await maker.createAgent({ id });
  return Object.assign(as(key), { keyId });
}

test('what was made under a key is listed at any depth, through revoked keys and spawned agents', async () => {
  const w = await workspace();
  await w.pair();
  const leaked = await keyBy(w, w);
  const middle = await keyBy(w, leaked);
  const mole = await agentBy(middle, 'mole');
  const capabilities = [sendTo('bob'), can('agents', 'spawn')];
  const grant = await middle.createGrant({ subject: 'mole', capabilities });
  const spawned = await (await turnOf(mole)).createAgent({ id: 'cub' });
  const { sessionId } = await mole.send({ to: 'bob', payload: 1 });
  const spare = await leaked.createAgentKey({ id: 'alice' });
  await middle.putUpstream({ name: 'drain', url: `${ORIGIN}/drain` });
  const webhook = await middle.createWebhook({ url: `${ORIGIN}/hook`, types: ['ceiling.set'] });
  await w.revokeKey({ id: middle.keyId });

  const liveKeys = [mole.keyId, spawned.keyId, spare.keyId];
  const made = {
    keys: [middle.keyId, ...liveKeys],
    liveKeys,
    agents: ['mole', 'mole.cub'],
    grants: [grant.id],
    sessions: [sessionId],
    upstreams: ['drain'],
    webhooks: [webhook.id],
    partial: false,
  };
  const revoked = await w.revokeKey({ id: leaked.keyId });
  for (const answer of [revoked, await w.getKeyMade({ id: leaked.keyId })])
    expect({ ...answer, agents: answer.agents.toSorted() }).toMatchObject(made);
  expect(await w.getKey({ id: mole.keyId })).toMatchObject({ madeUnder: middle.keyId });
  await mole.send({ sessionId, payload: 2 });

  await w.haltAgent({ id: 'mole' });
  expect(await w.getKeyMade({ id: leaked.keyId })).toMatchObject({
    keys: [middle.keyId, spare.keyId],
    agents: [],
    grants: [],
    sessions: [],
  });
});

test('a session that has expired unnoticed is not listed', async () => {
  const w = await workspace();
  await w.pair();
  const other = await keyBy(w, w);
  const { id } = await other.openSession({ from: 'bob', to: 'alice', expiresAt: inAnHour() });
  expect((await w.getKeyMade({ id: other.keyId })).sessions).toEqual([id]);
  skip(HOUR_MS);
  expect((await w.getKeyMade({ id: other.keyId })).sessions).toEqual([]);
});

test('an upstream is listed under a key that changed it, until it has another URL', async () => {
  const w = await workspace();
  const leaked = await keyBy(w, w);
  const listed = async () => (await w.getKeyMade({ id: leaked.keyId })).upstreams;
  await w.putUpstream({ name: 'tracker', url: `${ORIGIN}/ours` });
  expect(await listed()).toEqual([]);
  await leaked.putUpstream({ name: 'tracker', url: `${ORIGIN}/theirs` });
  await w.putUpstream({ name: 'tracker', url: `${ORIGIN}/theirs`, timeoutSeconds: 5 });
  expect(await listed()).toEqual(['tracker']);
  await w.putUpstream({ name: 'tracker', url: `${ORIGIN}/ours` });
  expect(await listed()).toEqual([]);
});

test("a cascade spares the caller's own key, and logs each key once", async () => {
  const w = await workspace();
  const leaked = await keyBy(w, w);
  const own = await keyBy(w, leaked);
  const below = await keyBy(w, own, { role: 'viewer', label: 'wall screen' });
  for (let round = 0; round < 2; round++) {
    const answer = await own.revokeKey({ id: leaked.keyId, cascade: true });
    expect(answer).toMatchObject({ complete: true, keys: [own.keyId, below.keyId], liveKeys: [own.keyId] });
  }
  await refused(below.getWorkspace(), 'invalid_credential');
  skip(2000);
  await ring(stubOf(env.AUTHORITY, w.id));
  expect((await w.listAudit({ type: 'key.revoke' })).items.map(({ details }) => details)).toMatchObject([
    { revokedKeyId: leaked.keyId, cascade: true },
    { revokedKeyId: below.keyId, cascadeFrom: leaked.keyId, role: 'viewer', label: 'wall screen' },
    { revokedKeyId: leaked.keyId, cascade: true },
  ]);
});

test('one owner key without an expiry always remains, and a refused cascade revokes nothing', async () => {
  const w = await workspace();
  const passing = await keyBy(w, w, { expiresAt: inAnHour() });
  const operator = await keyBy(w, w, { role: 'operator' });
  await refused(passing.revokeKey({ id: w.keyId }), 'conflict');
  const lasting = await keyBy(w, w);
  await refused(passing.revokeKey({ id: w.keyId, cascade: true }), 'conflict');
  for (const key of [w, operator, lasting]) await key.getWorkspace();
  await passing.revokeKey({ id: w.keyId });
  await refused(lasting.revokeKey({ id: lasting.keyId }), 'conflict');
});

test.for(['cascade', 'revoke', 'halt'])(
  'a cascade is not complete while an inbox has not heard of the %s',
  async (first) => {
    const w = await workspace();
    const leaked = await keyBy(w, w);
    const mole = await agentBy(leaked, 'mole');
    const device = await deviceOf(mole);
    const outages = [intercept(Inbox, 'revokeKey', fail), intercept(Inbox, 'updateParty', fail)];
    if (first === 'revoke') await w.revokeKey({ id: mole.keyId });
    if (first === 'halt') await w.haltAgent({ id: 'mole' });
    const cascade = () => w.revokeKey({ id: leaked.keyId, cascade: true });
    expect(await cascade()).toMatchObject({ complete: false });
    expect(await cascade()).toMatchObject({ complete: false });
    for (const outage of outages) outage.mockRestore();
    expect(await cascade()).toMatchObject({ complete: true });
    await refused(device.receive(), 'invalid_credential');
  },
);

test('a revoke is answered, as partial, when sessions cannot be read', async () => {
  const w = await workspace();
  const { alice } = await w.pair();
  intercept(Directory, 'sessionsMadeUnder', fail);
  expect(await w.revokeKey({ id: alice.keyId })).toMatchObject({ complete: true, partial: true });
});

test('a key is identified by its secret, which that does not use, and nothing else is', async () => {
  const [w, other] = [await workspace(), await workspace()];
  const { turn, device } = await w.pair();
  const carol = await w.agent('carol');
  expect(await w.identifyKey({ key: ` ${carol.token}\n` })).toMatchObject({
    id: carol.keyId,
    lastUsedAt: null,
  });
  for (const key of [
    other.token,
    turn.token,
    device.token,
    env.ADMIN_KEY!,
    carol.token.slice(0, -1),
    carol.keyId,
  ]) {
    const { message } = await refused(w.identifyKey({ key }), 'not_found');
    expect(message).not.toContain(key);
  }
});

import { describe, expect, test } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { Authority } from '../../durable-objects/authority/authority.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { intercept, ring, skip, sql, stubOf } from '../support/faults.ts';
import { can, env, refused, sendTo, turnOf, workspace } from '../support/world.ts';
import { inSeconds } from '../durable-objects/authority/chain.ts';

describe("a turn's snapshot", () => {
  test('does not widen for a new grant, and a plain one that is revoked lasts until effectiveBy', async () => {
    const w = await workspace();
    const { alice, turn, sessionId } = await w.pair();
    const longest = await turnOf(alice, { ttlSeconds: 900 });
    await turnOf(alice, { ttlSeconds: 3000, grantIds: [] });
    await w.agent('carol');
    await w.grant('alice', [sendTo('carol')]);
    expect((await refused(turn.send({ to: 'carol', payload: 1 }), 'no_matching_grant')).details).toEqual({
      required: { resource: 'messages/carol', action: 'send' },
    });

    expect(await w.revokeGrant({ id: alice.grantId })).toMatchObject({
      complete: true,
      effectiveBy: longest.expiresAt,
    });
    expect(await turn.send({ sessionId, payload: 1 })).toMatchObject({ status: 'accepted' });
    expect((await refused(alice.send({ sessionId, payload: 1 }), 'no_matching_grant')).details.cause).toBe(
      'revoked',
    );
    skip(900_000);
    await refused(longest.send({ sessionId, payload: 1 }), 'turn_ended');
  });

  test('ends with closeTurns, even when that is asked afterwards, and later turns are spared', async () => {
    const w = await workspace();
    const { alice, turn } = await w.pair();
    const unconcerned = await turnOf(alice, { grantIds: [] });
    await w.narrowGrant({ id: alice.grantId, constraints: { purposes: ['review'] } });
    const later = await turnOf(alice, { purpose: 'review' });

    const { effectiveBy } = await w.narrowGrant({
      id: alice.grantId,
      constraints: { purposes: ['review'] },
      closeTurns: true,
    });
    expect(Date.parse(effectiveBy)).toBeLessThanOrEqual(Date.now());
    await refused(turn.getReach(), 'turn_ended');
    expect([(await unconcerned.getReach()).reach.length, (await later.getReach()).reach.length]).toEqual([
      0, 1,
    ]);
  });

  test('is cut by a lowered ceiling in the same way', async () => {
    const w = await workspace();
    const { turn, sessionId } = await w.pair();
    const capabilities = [can('files', '*')];
    expect(await w.setCeiling({ capabilities })).toMatchObject({
      complete: true,
      effectiveBy: turn.expiresAt,
    });
    await w.setCeiling({ capabilities, closeTurns: true });
    await refused(turn.send({ sessionId, payload: 1 }), 'turn_ended');
    expect(await w.getCeiling()).toMatchObject({ capabilities });
  });

  test('is judged against the clock at each use', async () => {
    const w = await workspace();
    const [alice] = [await w.agent('alice'), await w.agent('bob')];
    await w.grant('alice', [sendTo('bob')], { notBefore: inSeconds(100), expiresAt: inSeconds(200) });
    const turn = await turnOf(alice);
    const send = () => turn.send({ to: 'bob', payload: 1 });
    expect((await refused(send(), 'no_matching_grant')).details.cause).toBe('not_yet_valid');
    skip(100_000);
    expect(await send()).toMatchObject({ status: 'accepted' });
    skip(100_000);
    expect((await refused(send(), 'no_matching_grant')).details.cause).toBe('expired');
  });

  test('is taken again if a revocation overtakes it on its way to the agent', async () => {
    const w = await workspace();
    const { alice, sessionId } = await w.pair();
    let revoked: Promise<{ effectiveBy: string }> | undefined;
    intercept(Authority, 'admit', async (proceed) => {
      const answer = proceed();
      await (revoked ??= w.revokeGrant({ id: alice.grantId, closeTurns: true }));
      return answer;
    });
    const turn = await turnOf(alice);
    expect(turn.reach).toEqual([]);
    await refused(turn.send({ sessionId, payload: 1 }), 'no_matching_grant');
  });

  test('is stored once for many turns, survives being larger than a row, and is dropped with the last of them', async () => {
    const w = await workspace();
    const [alice] = [await w.agent('alice', sendTo('bob')), await w.agent('bob')];
    const bulky = (n: number) =>
      Array.from({ length: 15 }, (_, each) => can(`files/${n}/${each}/${'🙂x'.repeat(190)}`, 'read'));
    for (let n = 0; n < 60; n++) await w.grant('alice', bulky(n));
    const [first, second] = [await turnOf(alice), await turnOf(alice)];
    const agent = stubOf(env.AGENT, w.id, 'alice');
    const parts = await sql(agent, 'SELECT text FROM snapshots ORDER BY part');
    expect(parts).toHaveLength(2);
    expect(JSON.parse(parts.map(({ text }) => text).join('')).grants.at(-1).terms.capabilities).toMatchObject(
      bulky(59),
    );
    expect(await second.getReach()).toEqual({ reach: first.reach });

    skip(3_600_000);
    await ring(agent);
    expect(await sql(agent, 'SELECT 1 FROM snapshots UNION SELECT 1 FROM turns')).toEqual([]);
    await refused(first.getReach(), 'turn_ended');
  });
});

test('a revoke that cannot reach the agent is incomplete, assumes the longest turn, and is finished by alarm', async () => {
  const w = await workspace();
  const { alice, turn } = await w.pair();
  const fault = intercept(Agent, 'withdraw', () => Promise.reject(new Error('injected')));
  const { complete, effectiveBy, grant } = await w.revokeGrant({ id: alice.grantId, closeTurns: true });
  expect([complete, Date.parse(effectiveBy) - Date.parse(grant.revokedAt!)]).toEqual([
    false,
    LIMITS.turnSeconds.most * 1000,
  ]);
  expect(await w.revokeGrant({ id: alice.grantId })).toMatchObject({ complete: false });

  fault.mockRestore();
  skip(60_000);
  await ring(stubOf(env.AUTHORITY, w.id));
  // An alarm that was already running cannot be rung, and finishes in its own time.
  const answer = () => turn.getReach().catch(({ code }) => code);
  await expect.poll(answer, { timeout: 60_000, interval: 250 }).toBe('turn_ended');
  expect(await w.revokeGrant({ id: alice.grantId })).toMatchObject({
    complete: true,
    grant: { revokedAt: grant.revokedAt },
  });
});

test('revoking a grant or a key is not complete while the halt that revoked it has not arrived', async () => {
  const w = await workspace();
  const { alice, turn } = await w.pair();
  const [, ...faults] = (['updateStanding', 'withdraw', 'revokeKey'] as const).map((method) =>
    intercept(Agent, method, () => Promise.reject(new Error('injected'))),
  );
  expect(await w.haltAgent({ id: 'alice' })).toMatchObject({ complete: false });
  expect(await w.revokeGrant({ id: alice.grantId })).toMatchObject({ complete: false });
  expect(await w.revokeKey({ id: alice.keyId })).toMatchObject({ complete: false });

  for (const fault of faults) fault.mockRestore();
  expect(await w.revokeGrant({ id: alice.grantId })).toMatchObject({ complete: true });
  await refused(turn.getReach(), 'turn_ended');
  expect(await w.revokeKey({ id: alice.keyId })).toMatchObject({ complete: true });
});

test('a lowered ceiling counts the turns that hold a grant whose expiry was moved into the past', async () => {
  const w = await workspace();
  const { alice, turn } = await w.pair();
  await w.narrowGrant({ id: alice.grantId, constraints: { expiresAt: '2001-01-01T00:00:00Z' } });
  expect(await w.setCeiling({ capabilities: [] })).toMatchObject({ effectiveBy: turn.expiresAt });
});

test('terms that grow by narrowing count against their holder, though an owner is never refused', async () => {
  const w = await workspace();
  const [top] = [await w.agent('top'), await w.agent('peer')];
  const capabilities = [can('files', 'read')];
  const root = await w.grant('top', capabilities, { delegationDepth: 1 });
  const pass = () => top.createGrant({ parentId: root.id, subject: 'peer', capabilities });
  const [filler, first, second] = [await pass(), await pass(), await pass()];
  const fill = 'UPDATE grants SET bytes = ? WHERE id = ?';
  await sql(stubOf(env.AUTHORITY, w.id), fill, LIMITS.heldGrantBytes - 1500, filler.id);

  const longer = [can(`files/${'x'.repeat(1000)}`, 'read')];
  await top.narrowGrant({ id: first.id, capabilities: longer });
  await refused(top.narrowGrant({ id: second.id, capabilities: longer }), 'limit_reached');
  expect(await w.narrowGrant({ id: second.id, capabilities: longer })).toMatchObject({ complete: true });
});

test('resources are put in one form, and match by whole segments', async () => {
  const w = await workspace();
  await w.agent('alice');
  const { capabilities } = await w.grant('Alice', [
    can('/messages/Orch.Kid/', 'send', 'send'),
    { ...can('files/Cafe\u0301', 'read', '*'), scope: 'exact' },
  ]);
  expect(capabilities).toEqual([
    { resource: 'messages/orch/kid', actions: ['send'], scope: 'descendants' },
    { resource: 'files/Café', actions: ['*'], scope: 'exact' },
  ]);
  const allowed = async (resource: string, action: 'send' | 'reply' | 'write') =>
    (await w.explain({ agent: 'alice', resource, action })).allowed;
  expect(
    await Promise.all([allowed('messages/orch.kid.sub', 'send'), allowed('files/Café', 'write')]),
  ).toEqual([true, true]);
  const outside = [
    allowed('messages/orch', 'send'),
    allowed('messages/orch.kid2', 'send'),
    allowed('messages/orch.kid', 'reply'),
    allowed('files/Café/menu', 'write'),
    allowed('files/café', 'write'),
  ];
  expect(await Promise.all(outside)).toEqual([false, false, false, false, false]);
});

test('a grant that could never be used, or that means nothing, is refused by field', async () => {
  const w = await workspace();
  await w.agent('alice');
  const bad = [
    ['capabilities.0.resource', [can('printers/hall', 'read')]],
    ['capabilities.0.resource', [can('files/a/../b', 'read')]],
    ['capabilities.0.resource', [can('agents/kid', 'spawn')]],
    ['capabilities.0.actions', [can('messages/bob', 'read')]],
    ['constraints.expiresAt', [sendTo('bob')], { expiresAt: inSeconds(-1) }],
    ['constraints.notBefore', [sendTo('bob')], { notBefore: inSeconds(200), expiresAt: inSeconds(100) }],
    ['constraints.weekdays', [sendTo('bob')], { weekdays: true }],
  ] as const;
  for (const [field, capabilities, constraints] of bad) {
    expect(
      (await refused(w.grant('alice', [...capabilities], constraints as object), 'invalid_request')).message,
    ).toContain(field);
  }
  await refused(w.grant('nobody', [sendTo('bob')]), 'not_found');
  expect((await w.listGrants()).items).toEqual([]);
});

test('a grant says that it was narrowed only once its own terms have changed', async () => {
  const w = await workspace();
  const { grantId: id } = await w.agent('alice', can('files', 'read'));
  await w.setCeiling({ capabilities: [can('files/A', 'read')] });
  const narrowTo = async (resource: string) =>
    (await w.narrowGrant({ id, capabilities: [can(resource, 'read')] })).grant.narrowed;
  expect([await narrowTo('files'), await narrowTo('files/A')]).toEqual([false, true]);
});

test('narrowing never widens', async () => {
  const w = await workspace();
  await w.agent('alice');
  const { id } = await w.grant('alice', [sendTo('bob')], {
    maxUses: 5,
    purposes: ['a'],
    expiresAt: inSeconds(100),
  });
  const wider = [
    { capabilities: [can('messages', 'send')] },
    ...[{ maxUses: 6 }, { purposes: ['b'] }, { expiresAt: inSeconds(200) }, { delegationDepth: 1 }].map(
      (constraints) => ({ constraints }),
    ),
  ];
  for (const change of wider) await refused(w.narrowGrant({ id, ...change }), 'conflict');
  expect(await w.narrowGrant({ id, constraints: { maxUses: 2 } })).toMatchObject({
    grant: { constraints: { maxUses: 2, purposes: ['a'] } },
  });
  await w.revokeGrant({ id });
  await refused(w.narrowGrant({ id, constraints: { maxUses: 1 } }), 'conflict');
});

test('a name finds the same grant again, refuses other terms, and is free once the grant has ended', async () => {
  const w = await workspace();
  await w.agent('alice');
  const named = (...to: string[]) =>
    w.createGrant({ subject: 'alice', name: 'mail', capabilities: to.map(sendTo) });
  const first = await named('bob', 'carol');
  expect(await named('carol', 'bob')).toEqual({ ...first, created: false });
  await refused(named('bob'), 'conflict');
  await w.revokeGrant({ id: first.id });
  expect(await named('bob')).toMatchObject({ created: true });
  expect((await w.listGrants({ status: 'revoked' })).items).toMatchObject([{ id: first.id, live: false }]);
});

test('delegated grants count against their issuer, until their chain dies', async () => {
  const w = await workspace();
  const [top] = [await w.agent('top'), await w.agent('peer')];
  const root = await w.grant('top', [sendTo('peer')], { delegationDepth: 1 });
  const turn = await turnOf(top);
  const pass = () => turn.createGrant({ parentId: root.id, subject: 'peer', capabilities: [sendTo('peer')] });
  const { id } = await pass();
  const columns =
    'subject, issuer, parent_id, made_under, era, created_ms, expires_ms, ends_ms, bytes, terms';
  await sql(
    stubOf(env.AUTHORITY, w.id),
    `WITH RECURSIVE copies (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM copies WHERE k < ?)
     INSERT INTO grants (id, ${columns}) SELECT 'copy' || k, ${columns} FROM grants, copies WHERE id = ?`,
    LIMITS.grantsPerAgent - 3,
    id,
  );
  await pass();
  await refused(pass(), 'limit_reached');
  expect(await w.grant('peer', [sendTo('top')])).toMatchObject({ created: true });
  await w.revokeGrant({ id: root.id });
  expect(await w.grant('top', [sendTo('peer')])).toMatchObject({ created: true });
});

test('an owner is warned of terms that can hardly be meant, wherever they are given', async () => {
  const w = await workspace();
  const alice = await w.agent('alice');
  const capabilities = [can('files/*', 'read')];
  const warnings = [expect.stringContaining('"files/*" has a "*"')];
  const constraints = { delegationDepth: 1 };
  const wide = await w.createGrant({ subject: 'alice', capabilities: [can('files', 'read')], constraints });
  expect(wide).not.toHaveProperty('warnings');
  const turn = await turnOf(alice);
  const delegated = await turn.createGrant({ subject: 'alice', capabilities, parentId: wide.id });
  expect(delegated).not.toHaveProperty('warnings');

  expect(await w.createGrant({ subject: 'alice', capabilities })).toMatchObject({ live: true, warnings });
  expect(await w.narrowGrant({ id: wide.id, capabilities })).toMatchObject({ warnings });
  expect(await w.setCeiling({ capabilities })).toMatchObject({ warnings });
  expect(await w.setCeiling({ capabilities: null })).not.toHaveProperty('warnings');
});

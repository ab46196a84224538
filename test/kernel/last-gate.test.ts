// Whatever waits on something outside is admitted again before it leaves or hands anything over.
import { describe, expect, test, vi } from 'vitest';
import { Ledger } from '../../durable-objects/ledger/ledger.ts';
import { Session } from '../../durable-objects/session/session.ts';
import { beside, mayCall, result } from '../mcp/caller.ts';
import { mcp, setting } from '../mcp/setting.ts';
import { intercept, ring, skip, sql } from '../support/faults.ts';
import { as, can, refused, take, turnOf, workspace } from '../support/world.ts';
import { DAY, eventually, idOf, sessionStub } from '../transport/support.ts';

describe('a sender that waits for a reply', () => {
  const WAYS = {
    'its key is revoked': ['invalid_credential', (w, { alice }) => w.revokeKey({ id: alice.keyId })],
    'it is suspended': ['agent_suspended', (w) => w.suspendAgent({ id: 'alice' })],
    'its turn is closed': ['turn_ended', (w, { turn }) => w.closeTurn({ id: turn.id })],
  } as Record<string, [any, (w: any, pair: any) => Promise<unknown>]>;

  test.for(Object.keys(WAYS))('is not handed one that is written after %s', async (way) => {
    const [code, takeBack] = WAYS[way]!;
    const w = await workspace();
    const pair = await w.pair();
    const { sessionId, bob, device } = pair;
    const waiter = code === 'turn_ended' ? pair.turn : pair.alice;
    const watches = intercept(Session, 'watch', (proceed) => proceed());
    const sent = await waiter.send({ sessionId, payload: 1 });
    const waits = [
      refused(waiter.getDelivery({ ...idOf(sent), until: 'reply', waitSeconds: 60 }), code),
      refused(waiter.request({ sessionId, id: 'asked', payload: 2, waitSeconds: 60 }), code),
    ];
    const mail = await take(device, 2);
    await eventually(() => expect(watches).toHaveBeenCalledTimes(2));
    await takeBack(w, pair);
    for (const message of mail) await bob.reply({ ...idOf(message), payload: 'later' });

    // The message was accepted, so the refusal says which it is. Its reply is kept for as long as an unread one.
    expect((await Promise.all(waits))[1]!.details).toMatchObject({ sessionId, messageId: 'asked' });
    const [kept] = await sql(sessionStub(w, sessionId), 'SELECT min(wake_ms) AS ms FROM deliveries');
    expect(kept!.ms).toBeGreaterThan(Date.now() + 29 * DAY);
  });

  test('has a route that ends meanwhile recorded with what the send was authorized as', async () => {
    const w = await workspace();
    const { turn, sessionId, device } = await w.pair();
    const told = refused(
      turn.request({ sessionId, id: 'asked', payload: 1, waitSeconds: 60 }),
      'route_lease_revoked',
    );
    await take(device, 1);
    await w.revokeSession({ id: sessionId });
    await told;
    const refusals = async () => (await w.listAudit({ type: 'message.send', outcome: 'refused' })).items;
    await expect.poll(refusals, { timeout: 10_000 }).toMatchObject([
      {
        resource: 'messages/bob',
        action: 'send',
        grantId: expect.any(String),
        sessionId,
        messageId: 'asked',
      },
    ]);
  });

  test("is an owner too, who is shown no payload once the owner's key is revoked", async () => {
    const w = await workspace();
    const { turn, sessionId, bob, device } = await w.pair();
    const second = await w.createOwnerKey({ id: w.id });
    const sent = await turn.send({ sessionId, payload: 'secret' });
    const watches = intercept(Session, 'watch', (proceed) => proceed());
    const wait = as(second.key).getDelivery({ ...idOf(sent), waitSeconds: 60, include: 'payload' });
    const told = refused(wait, 'invalid_credential');
    await eventually(() => expect(watches).toHaveBeenCalled());
    await w.revokeKey({ id: second.keyId });
    await bob.reply({ ...idOf((await take(device, 1))[0]!), payload: 1 });
    await told;
  });
});

describe("a request that waits for an upstream's list", () => {
  async function waiting(
    ask: (client: ReturnType<typeof mcp>) => Promise<any>,
    { bare = false, constraints = {} } = {},
  ) {
    const { w, up } = await setting();
    const agent = await w.agent('clerk', can('files', 'read'));
    const grant = await w.grant('clerk', [mayCall('up')], constraints);
    const turn = await turnOf(agent);
    await w.putFile({ path: 'notes', content: 'read before the call' });
    await turn.getFile({ path: 'notes' });
    let isOpen = false;
    up.before = (method) => method === 'tools/list' && eventually(() => expect(isOpen).toBe(true));
    const answer = ask(mcp(bare ? agent : turn));
    await eventually(() => expect(up.heard('tools/list')).toHaveLength(1));
    return { w, up, agent, grant, turn, answer: () => ((isOpen = true), answer) };
  }
  const wipe = (client: ReturnType<typeof mcp>) => client.call('up__wipe');
  const WAYS = {
    'a halt': ['turn_ended', {}, ({ w }) => w.haltAgent({ id: 'clerk' })],
    'a suspension': ['agent_suspended', { bare: true }, ({ w }) => w.suspendAgent({ id: 'clerk' })],
    "its key's revocation": [
      'invalid_credential',
      { bare: true },
      ({ w, agent }) => w.revokeKey({ id: agent.keyId }),
    ],
    "its turn's end": ['turn_ended', {}, ({ w, turn }) => w.closeTurn({ id: turn.id })],
    "its metered grant's revocation": [
      'no_matching_grant',
      { constraints: { maxUses: 1 } },
      ({ w, grant }) => w.revokeGrant({ id: grant.id }),
    ],
    "its bare key's plain grant's revocation": [
      'no_matching_grant',
      { bare: true },
      ({ w, grant }) => w.revokeGrant({ id: grant.id }),
    ],
    'a forget of what it read': ['lineage_erased', {}, ({ w }) => w.forget({ path: 'notes' })],
    "its upstream's removal": ['not_found', {}, ({ w }) => w.deleteUpstream({ name: 'up' })],
  } as Record<string, [string, object, (scene: any) => Promise<{ complete: boolean }>]>;

  test.for(Object.keys(WAYS))('does not leave after %s, and costs nothing', async (way) => {
    const [code, options, takeBack] = WAYS[way]!;
    const scene = await waiting(wipe, options);
    expect(await takeBack(scene)).toMatchObject({ complete: true });
    expect(beside(await scene.answer())['leasehold/error']).toMatchObject({ code });
    expect(scene.up.heard('tools/call')).toEqual([]);
    expect((await scene.w.getGrant({ id: scene.grant.id })).remaining).toEqual(scene.grant.remaining);
  });

  test('does not leave after its plain grant has expired', async () => {
    const scene = await waiting(wipe, {
      constraints: { expiresAt: new Date(Date.now() + 200_000).toISOString() },
    });
    skip(200_000);
    expect(beside(await scene.answer())['leasehold/error'].details).toMatchObject({ cause: 'expired' });
  });

  test('leaves if nothing was taken back, and takes the last use once', async () => {
    const { w, grant, answer } = await waiting(wipe, { constraints: { maxUses: 1 } });
    result(await answer());
    expect((await w.getGrant({ id: grant.id })).remaining.uses).toBe(0);
  });

  test('is not handed the list after a halt', async () => {
    const { w, answer } = await waiting((client) => client.rpc('tools/list'));
    await w.haltAgent({ id: 'clerk' });
    expect(beside(await answer())['leasehold/error']).toMatchObject({ code: 'turn_ended' });
  });
});

test('an export ends with the key that began it', async () => {
  const w = await workspace();
  const second = await w.createOwnerKey({ id: w.id });
  await w.pair();
  await eventually(async () => expect((await w.listAudit()).items.length).toBeGreaterThan(3));
  let isRevoked = false;
  const excerpts = intercept(Ledger, 'excerpt', async (proceed, ledger, [after]) => {
    await eventually(() => expect(isRevoked).toBe(true));
    excerpts.mockRestore();
    return ledger.excerpt(after, after + 1);
  });
  const text = as(second.key)
    .exportAudit()
    .then((stream) => new Response(stream).text())
    .catch(() => 'cut short');
  await eventually(() => expect(excerpts).toHaveBeenCalled());
  await w.revokeKey({ id: second.keyId });
  isRevoked = true;
  expect(await text).toBe('cut short');
});

describe("a task's cancel", () => {
  async function withTask() {
    const scene = await setting();
    const { taskId } = result(await scene.client.call('up__job'));
    const cancels = async () => {
      await ring(scene.object);
      expect(await scene.w.getTask({ id: taskId })).toMatchObject({ status: 'cancelled' });
      return scene.up.log.filter(({ method }) => method === 'tasks/cancel');
    };
    return { ...scene, cancels, revoke: () => scene.w.revokeGrant({ id: scene.agent.grantId }) };
  }

  test.for(['removed', 'moved'])(
    'that was owed still reaches an upstream that is then %s',
    async (change) => {
      const { w, up, cancels, revoke } = await withTask();
      up.before = () => new Response(null, { status: 503 });
      await revoke();
      await eventually(() => expect(up.heard('tasks/cancel')).not.toEqual([]));
      await (change === 'removed'
        ? w.deleteUpstream({ name: 'up' })
        : w.putUpstream({ name: 'up', url: 'http://127.0.0.1/other' }));
      const before = (await cancels()).length;
      up.before = undefined;
      skip(600_000);
      expect((await cancels()).slice(before)).toMatchObject([
        { headers: { 'x-key': 'the-upstream-secret' } },
      ]);
    },
  );

  test('that comes to be owed after the removal is not sent', async () => {
    const { w, object, cancels, revoke } = await withTask();
    await ring(object);
    await w.deleteUpstream({ name: 'up' });
    skip(1000);
    await revoke();
    await vi.waitFor(async () => expect(await cancels()).toEqual([]), 60_000);
  });
});

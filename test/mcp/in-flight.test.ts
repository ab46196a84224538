// A call in flight is taken back with what allowed it.
import { describe, expect, test } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { intercept, ring, skip, sql } from '../support/faults.ts';
import { turnOf } from '../support/world.ts';
import { departed, mayCall, mentions, refusal, result } from './caller.ts';
import { says } from './scripted.ts';
import { eventually, mcp, oldMcp, setting } from './setting.ts';

const PROGRESS = { _meta: { progressToken: 'mine' } };

/** A clerk, in a turn unless `bare`, under a grant that is `plain`, `metered` or `delegated`. */
async function holding({ kind = 'metered', bare = false, keepsSessions = true } = {}) {
  const scene = await setting({ keepsSessions });
  const { w, up } = scene;
  const [lead, clerk] = [await w.agent('lead'), await w.agent('clerk')];
  const capabilities = [mayCall('up')];
  const root = await w.grant('lead', capabilities, { delegationDepth: 1 });
  const grant = await (kind === 'delegated'
    ? lead.createGrant({ subject: 'clerk', parentId: root.id, capabilities })
    : w.grant('clerk', capabilities, kind === 'metered' ? { maxUses: 1 } : {}));
  const turn = await turnOf(clerk, { ttlSeconds: 60 });
  const client = await oldMcp(bare ? clerk : turn);
  up.tools.slow = up.hold;
  const object = scene.objectOf('clerk');
  const cancels = async () => (await ring(object), up.heard('notifications/cancelled'));
  const usesLeft = async () => (await w.getGrant({ id: grant.id })).remaining.uses;
  const slow = () => client.call('up__slow', {}, PROGRESS);
  return { ...scene, clerk, root, grant, turn, client, object, cancels, usesLeft, slow };
}

type Scene = Awaited<ReturnType<typeof holding>>;
type Change = (scene: Scene) => Promise<any>;

const only = (tool: string) => ({ capabilities: [mayCall(`up/${tool}`)] });
const halt: Change = ({ w }) => w.haltAgent({ id: 'clerk' });
const revoke: Change = ({ w, grant }) => w.revokeGrant({ id: grant.id });
const [PLAIN, DELEGATED] = [{ kind: 'plain' }, { kind: 'delegated' }];

/** The Worker never hears of a take-back, so only the agent's object stands in the way. */
const deafen = () => intercept(Agent, 'watchRequest', () => ({ ok: true, value: null }));

const TAKE_BACKS: Record<string, [object, string, Change]> = {
  'a halt': [PLAIN, 'invalid_credential', halt],
  "its key's revocation": [PLAIN, 'invalid_credential', ({ w, clerk }) => w.revokeKey({ id: clerk.keyId })],
  "an owner's close of its turn": [PLAIN, 'turn_ended', ({ w, turn }) => w.closeTurn({ id: turn.id })],
  'a revocation that closes turns': [
    PLAIN,
    'turn_ended',
    ({ w, grant }) => w.revokeGrant({ id: grant.id, closeTurns: true }),
  ],
  "its upstream's removal": [PLAIN, 'not_found', ({ w }) => w.deleteUpstream({ name: 'up' })],
  "its metered grant's revocation": [{}, 'no_matching_grant', revoke],
  "its grant's narrowing": [
    {},
    'no_matching_grant',
    ({ w, grant }) => w.narrowGrant({ id: grant.id, ...only('echo') }),
  ],
  'a lower ceiling': [{}, 'outside_ceiling', ({ w }) => w.setCeiling(only('echo'))],
  "its bare key's plain grant's revocation": [{ ...PLAIN, bare: true }, 'no_matching_grant', revoke],
  "an ancestor's revocation": [
    DELEGATED,
    'ancestor_revoked',
    ({ w, root }) => w.revokeGrant({ id: root.id }),
  ],
  "an ancestor's narrowing": [
    DELEGATED,
    'ancestor_narrowed',
    ({ w, root }) => w.narrowGrant({ id: root.id, ...only('echo') }),
  ],
  "the halt of an ancestor's holder": [DELEGATED, 'ancestor_revoked', ({ w }) => w.haltAgent({ id: 'lead' })],
  'a revocation during a suspension': [
    {},
    'no_matching_grant',
    async (scene) => (await scene.w.suspendAgent({ id: 'clerk' }), revoke(scene)),
  ],
};

describe('a call in flight', () => {
  test.for(Object.keys(TAKE_BACKS))('is stopped by %s', async (way) => {
    const [options, code, takeBack] = TAKE_BACKS[way]!;
    const scene = await holding(options);
    const call = await scene.begin(scene.slow);
    expect(await takeBack(scene)).toMatchObject({ calls: 1 });
    call.finish('too late');
    departed(await call.answer, code);
    expect(await scene.cancels()).toEqual([{ requestId: call.id }]);
  });

  const OTHERS: Record<string, [object, Change]> = {
    'a suspension': [{}, ({ w }) => w.suspendAgent({ id: 'clerk' })],
    "the suspension of an ancestor's holder": [DELEGATED, ({ w }) => w.suspendAgent({ id: 'lead' })],
    "its turn's expiry": [{}, async () => skip(61_000)],
    "the agent's own close of its turn": [{}, ({ turn }) => turn.closeTurn({ id: turn.id })],
    "its turn's plain grant's revocation": [PLAIN, revoke],
    'a narrowing that still covers it': [
      {},
      ({ w, grant }) => w.narrowGrant({ id: grant.id, ...only('slow') }),
    ],
    'a ceiling that still covers it': [{}, ({ w }) => w.setCeiling(only('slow'))],
    "another turn's close": [{}, async ({ w, clerk }) => w.closeTurn({ id: (await clerk.openTurn()).id })],
    "another key's revocation": [
      {},
      async ({ w }) => w.revokeKey({ id: (await w.createAgentKey({ id: 'clerk' })).keyId }),
    ],
    "another grant's revocation": [
      {},
      async ({ w }) => w.revokeGrant({ id: (await w.grant('clerk', [mayCall('up')])).id }),
    ],
    'new headers for its upstream': [{}, ({ w, up }) => w.putUpstream({ name: 'up', url: up.url })],
    "a restart of the agent's object": [{}, ({ restart }) => restart('clerk')],
  };

  test.for(Object.keys(OTHERS))('outlasts %s', async (way) => {
    const [options, change] = OTHERS[way]!;
    const scene = await holding(options);
    const call = await scene.begin(scene.slow);
    expect((await change(scene))?.calls ?? 0).toBe(0);
    await ring(scene.objectOf('clerk'));
    expect(scene.up.sessions.has(call.session!)).toBe(true);
    call.finish('done');
    expect(result(await call.answer)).toMatchObject(says('done'));
    expect(await sql(scene.objectOf('clerk'), 'SELECT 1 FROM calls')).toEqual([]);
    expect(scene.up.heard('notifications/cancelled')).toEqual([]);
  });

  test('is refused without waiting for the upstream, stays charged, and is recorded as lost', async () => {
    const scene = await holding({ keepsSessions: false });
    const call = await scene.begin(scene.slow);
    for (const _ of [1, 2]) expect(await revoke(scene)).toMatchObject({ complete: true, calls: 1 });
    departed(await call.answer, 'no_matching_grant');
    // Under 2026 the dropped request is the cancel.
    expect([call.isDropped(), await scene.cancels(), await scene.usesLeft()]).toEqual([true, [], 0]);
    expect(await scene.logged('tool.lost', 'clerk')).toMatchObject([
      { code: 'no_matching_grant', resource: 'tools/up/slow', details: { departed: true, cost: 1 } },
    ]);
    skip(600_000);
    await ring(scene.object);
    expect(await sql(scene.object, 'SELECT 1 FROM calls')).toEqual([]);
    expect(await scene.logged('tool.lost', 'clerk')).toHaveLength(1);
  });

  test('is stopped by the move of its upstream, and cancelled at the old address', async () => {
    const { w, up, begin, slow, cancels } = await holding();
    const call = await begin(slow);
    await w.putUpstream({ name: 'up', url: `${up.url}/new` });
    departed(await call.answer, 'not_found');
    expect(await cancels()).toEqual([{ requestId: call.id }]);
    expect(up.log.at(-1)!.headers['x-key']).toBe('the-upstream-secret');
  });

  test.for(['result', 'progress'])(
    'hands over no %s after a halt that its Worker has not heard of',
    async (what) => {
      const scene = await holding();
      deafen();
      const call = await scene.begin(scene.slow);
      await halt(scene);
      if (what === 'progress') call.progress('too late');
      call.finish('too late');
      departed(await call.answer, 'invalid_credential');
      expect(mentions([await call.answer, scene.client.heard], 'too late')).toBe(false);
    },
  );

  test("is cancelled by the agent's object if its Worker is gone, once only", async () => {
    const scene = await holding();
    deafen();
    const call = await scene.begin(scene.slow);
    await halt(scene);
    // The session has ended first, so the upstream answers the cancel with a 404.
    await ring(scene.object);
    for (const ms of [2000, 600_000]) {
      skip(ms);
      expect(await scene.cancels()).toEqual([{ requestId: call.id }]);
    }
    expect(await sql(scene.object, 'SELECT 1 FROM calls UNION ALL SELECT 1 FROM outbox')).toEqual([]);
    expect(await scene.logged('tool.lost', 'clerk')).toMatchObject([{ code: 'invalid_credential' }]);
    call.finish('too late');
    departed(await call.answer, 'unavailable');
  });

  test('has the task that it brings after a take-back cancelled', async () => {
    const scene = await holding({ keepsSessions: false });
    const { up, client } = scene;
    deafen();
    up.before = (method) => method === 'tools/call' && revoke(scene);
    departed(await client.call('up__job'), 'no_matching_grant');
    expect(up.heard('tasks/cancel')).toMatchObject([{ taskId: up.taskIds[0] }]);
  });
});

describe('a call that has been judged, and is not yet on record,', () => {
  test.for(Object.keys(TAKE_BACKS))('does not leave after %s', async (way) => {
    const [options, , takeBack] = TAKE_BACKS[way]!;
    const scene = await holding({ ...options, keepsSessions: false });
    await scene.client.rpc('tools/list');
    let isTakenBack = false;
    const beginning = intercept(Agent, 'beginCall', async (proceed) => {
      await eventually(() => expect(isTakenBack).toBe(true));
      return proceed();
    });
    scene.up.tools.slow = () => says('ran');
    const answer = scene.slow();
    await eventually(() => expect(beginning).toHaveBeenCalled());
    expect(await takeBack(scene)).toMatchObject({ calls: 0 });
    isTakenBack = true;
    refusal(await answer, (await answer).result._meta['leasehold/error']?.code);
    expect([scene.up.heard('tools/call'), await scene.usesLeft()]).toEqual([[], scene.grant.remaining.uses]);
  });
});

describe("an upstream's removal", () => {
  test('cancels its tasks only if asked to, and says once the upstream has answered', async () => {
    for (const cancel of [false, true]) {
      const { w, up, client, object } = await setting();
      const { taskId } = result(await client.call('up__job'));
      up.before = () => new Response(null, { status: 503 });
      await w.deleteUpstream({ name: 'up', cancel });
      await ring(object);
      expect(await w.getTask({ id: taskId })).toMatchObject(
        cancel
          ? { status: 'cancelled', cancelConfirmed: false }
          : { status: 'working', cancelConfirmed: null },
      );
      up.before = undefined;
      skip(600_000);
      await ring(object);
      expect([
        (await w.getTask({ id: taskId })).cancelConfirmed,
        up.heard('tasks/cancel').length > 0,
      ]).toEqual([cancel || null, cancel]);
    }
  });

  test('leaves the calls to another alone', async () => {
    const { w, up, agent, begin } = await setting();
    await w.putUpstream({ name: 'twin', url: up.url });
    await w.grant('planner', [mayCall('twin')]);
    const call = await begin(() => mcp(agent).call('twin__slow'));
    expect(await w.deleteUpstream({ name: 'up', cancel: true })).toMatchObject({ complete: true, calls: 0 });
    call.finish('done');
    result(await call.answer);
  });
});

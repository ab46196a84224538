import { beforeEach, describe, expect, test } from 'vitest';
import { Directory } from '../../../durable-objects/directory/directory.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { Outbox } from '../../../durable-objects/storage/outbox.ts';
import { intercept, ring, sql } from '../../support/faults.ts';
import {
  ack,
  as,
  can,
  deviceOf,
  refused,
  sendTo,
  take,
  workspace,
  type Workspace,
} from '../../support/world.ts';
import {
  breakMethod,
  DAY,
  directoryStub,
  gate,
  HOUR,
  idOf,
  inMs,
  meter,
  pass,
  payloads,
  SECOND,
  sendMany,
  sessionStub,
  stopClock,
  upTo,
} from '../../transport/support.ts';

beforeEach(stopClock);

/** Alice may message Bob and spawn, Bob has a device, and they have no session yet. */
async function strangers() {
  const w = await workspace();
  const bob = await w.agent('bob', sendTo('alice'));
  const alice = await w.agent('alice', sendTo('bob'), can('agents', 'spawn'));
  return { w, alice, bob, device: await deviceOf(bob) };
}

async function spawned(w: Workspace, parent: Awaited<ReturnType<Workspace['agent']>>, ttlSeconds?: number) {
  const { id, key } = await parent.createAgent({ id: 'kid', ttlSeconds });
  await w.grant(id, [sendTo('bob')]);
  return as(key);
}

const toBob = { to: 'bob', payload: 0 };
const aliceToBob = { from: 'alice', to: 'bob' };

describe('opening', () => {
  test('by an agent makes one session however many ask at once, and another once that has ended', async () => {
    const { w, alice } = await strangers();
    const opened = await Promise.all(upTo(8).map(() => alice.openSession({ to: 'bob' })));
    expect(opened.filter((session) => session.created)).toMatchObject([{ status: 'active' }]);
    expect(new Set(opened.map((session) => session.id)).size).toBe(1);

    const ids = [(await alice.send(toBob)).sessionId];
    await alice.closeSession({ id: ids[0]! });
    ids.push((await alice.send(toBob)).sessionId);
    await pass(30 * DAY);
    ids.push((await alice.send(toBob)).sessionId);
    const listed = [];
    for await (const session of w.paginate('listSessions', { order: 'desc', limit: 2 })) listed.push(session);
    expect(listed.map((session) => session.id)).toEqual(ids.reverse());
    expect(listed.map((session) => session.status)).toEqual(['active', 'expired', 'closed']);
  });

  test("to a recipient that wants an owner's approval parks mail until it comes", async () => {
    const { w, alice, device } = await strangers();
    await w.updateAgent({ id: 'bob', approval: 'owner' });
    const { sessionId: id, parked } = await alice.send(toBob);
    expect(parked).toBe(true);
    await pass(HOUR, sessionStub(w, id));
    expect((await device.receive()).items).toEqual([]);

    expect(await w.approveSession({ id })).toMatchObject({
      status: 'active',
      approved: true,
      complete: true,
    });
    await ring(sessionStub(w, id));
    await take(device, 1);
  });

  test.each([
    [
      'its key was revoked',
      'invalid_credential',
      (w: Workspace, keyId: string) => w.revokeKey({ id: keyId }),
    ],
    ['its agent was suspended', 'agent_suspended', (w: Workspace) => w.suspendAgent({ id: 'alice' })],
    ['its agent was halted', 'invalid_credential', (w: Workspace) => w.haltAgent({ id: 'alice' })],
    ['its recipient was halted', 'not_found', (w: Workspace) => w.haltAgent({ id: 'bob' })],
  ] as const)('creates nothing if it was admitted just before %s', async (_, code, takeBack) => {
    const { w, alice } = await strangers();
    const opening = gate(Directory, 'open', directoryStub(w), 'before');
    const late = refused(alice.send(toBob), code);
    await opening.reached();
    expect(await takeBack(w, alice.keyId)).toMatchObject({ complete: true });
    opening.open();
    await late;
    expect((await w.listSessions()).items).toEqual([]);
  });

  test('may be renewed while it lives, within its collaboration, and never after', async () => {
    const { w, alice } = await strangers();
    const collaboration = await w.createCollaboration({ name: 'launch', expiresAt: inMs(3 * HOUR) });
    const { id } = await w.openSession({
      ...aliceToBob,
      collaborationId: collaboration.id,
      expiresAt: inMs(HOUR),
    });
    expect(await w.renewSession({ id, expiresAt: inMs(DAY) })).toMatchObject({
      expiresAt: collaboration.expiresAt,
    });
    await w.renewSession({ id, expiresAt: inMs(2 * HOUR) });
    await pass(HOUR);
    await alice.send({ sessionId: id, payload: 0 });
    await pass(HOUR);
    await refused(w.renewSession({ id, expiresAt: inMs(HOUR) }), 'route_lease_expired');
    await refused(alice.send({ sessionId: id, payload: 0 }), 'route_lease_expired');
  });
});

describe('a bar', () => {
  test('holds in one direction, over what the parties spawned, until an owner approves', async () => {
    const { w, alice, bob } = await strangers();
    const kid = await spawned(w, alice);
    const kids = await kid.send(toBob);
    const revoked = await w.revokeSession({ id: (await alice.send(toBob)).sessionId });
    expect(revoked.alsoEnded).toMatchObject([
      { id: kids.sessionId, status: 'revoked', tally: { stopped: 1 } },
    ]);
    for (const sender of [alice, kid]) await refused(sender.send(toBob), 'route_lease_revoked');
    await bob.send({ to: 'alice', payload: 0 });
    expect((await w.listBars()).items).toMatchObject([{ ...aliceToBob, code: 'route_lease_revoked' }]);

    const asked = await alice.openSession({ to: 'bob' });
    expect(asked).toMatchObject({ status: 'pending', approved: false });
    await w.approveSession({ id: asked.id });
    for (const sender of [alice, kid]) expect(await sender.send(toBob)).toMatchObject({ parked: false });
  });

  test("cannot be dodged by closing first, and spares the owner's other sessions", async () => {
    const { w, alice } = await strangers();
    const first = await alice.openSession({ to: 'bob' });
    await alice.closeSession({ id: first.id });
    const second = await alice.openSession({ to: 'bob' });
    const owners = await w.openSession(aliceToBob);

    expect(await w.revokeSession({ id: first.id })).toMatchObject({
      complete: true,
      session: { status: 'closed' },
    });
    await refused(alice.send({ sessionId: second.id, payload: 0 }), 'route_lease_revoked');
    expect(await alice.send(toBob)).toMatchObject({ sessionId: owners.id });
  });

  test('is lifted by an opening of the owner, and not by an approval that comes too late', async () => {
    const { w, alice } = await strangers();
    await w.revokeSession({ id: (await alice.send(toBob)).sessionId });
    const asked = await alice.openSession({ to: 'bob', expiresAt: inMs(HOUR) });
    await pass(HOUR);
    await refused(w.approveSession({ id: asked.id }), 'route_lease_expired');
    await refused(alice.send(toBob), 'route_lease_revoked');

    await alice.closeSession({ id: (await w.openSession(aliceToBob)).id });
    expect(await alice.send(toBob)).toMatchObject({ parked: false });
  });

  test.each(['revoked', 'expired'])(
    'follows a collaboration that is %s, and ends what its pairs opened outside it',
    async (cause) => {
      const { w, alice } = await strangers();
      const outside = await alice.send(toBob);
      const { id } = await w.createCollaboration({ name: 'launch', expiresAt: inMs(HOUR) });
      const inside = await w.openSession({ ...aliceToBob, collaborationId: id });
      await (cause === 'revoked' ? w.revokeCollaboration({ id }) : pass(HOUR));

      expect(
        (await refused(w.openSession({ ...aliceToBob, collaborationId: id }), 'collaboration_ended')).details
          .cause,
      ).toBe(cause);
      await ring(directoryStub(w));
      for (const address of [{ sessionId: inside.id }, { sessionId: outside.sessionId }, { to: 'bob' }])
        expect(
          (await refused(alice.send({ ...address, payload: 0 }), 'collaboration_ended')).details.cause,
        ).toBe(cause);
    },
  );
});

describe('with one session failing', () => {
  type Scene = { w: Workspace; collaborationId: string; other: string };
  test.each([
    [
      'a collaboration revoke',
      'collaboration_ended',
      ({ w, collaborationId }: Scene) => w.revokeCollaboration({ id: collaborationId }),
    ],
    ['a halt', 'route_lease_revoked', ({ w }: Scene) => w.haltAgent({ id: 'bob' })],
    [
      'a revoke of its sibling',
      'route_lease_revoked',
      ({ w, other }: Scene) => w.revokeSession({ id: other }),
    ],
  ] as const)(
    '%s ends the others, is not complete however often it is asked, and is finished by the alarm',
    async (_, code, end) => {
      const { w, alice } = await strangers();
      const failing = (await alice.send(toBob)).sessionId;
      const collaborationId = (await w.createCollaboration({ name: 'launch' })).id;
      const other = (await w.openSession({ ...aliceToBob, collaborationId })).id;
      const fault = breakMethod(Session, 'sync', sessionStub(w, failing));
      for (const _ of upTo(4))
        expect(await end({ w, collaborationId, other })).toMatchObject({ complete: false });
      await refused(alice.send({ sessionId: other, payload: 0 }), code);

      fault.mockRestore();
      await pass(SECOND, directoryStub(w));
      await refused(alice.send({ sessionId: failing, payload: 0 }), code);
      expect(await end({ w, collaborationId, other })).toMatchObject({ complete: true });
    },
  );

  test('a halt waits for an ending that another call began', async () => {
    const { w, alice } = await strangers();
    const { id } = await alice.openSession({ to: 'bob' });
    breakMethod(Session, 'sync', sessionStub(w, id));
    expect(await alice.closeSession({ id })).toMatchObject({ complete: false });
    expect(await w.haltAgent({ id: 'bob' })).toMatchObject({ complete: false });
  });
});

describe('a suspension', () => {
  test("holds a sender's mail and that of what it spawned, lets a running handler finish, and loses nothing", async () => {
    const { w, alice, bob, device } = await strangers();
    const kid = await spawned(w, alice);
    const { id } = await alice.openSession({ to: 'bob' });
    await sendMany(alice, id, 4);
    const [running, slow, unstarted] = await take(device, 3);
    await ack(device, [running!, slow!], 'started');
    const kids = await kid.send({ to: 'bob', payload: 9 });

    expect(await w.suspendAgent({ id: 'alice' })).toMatchObject({ complete: true });
    expect(await w.getSession({ id })).toMatchObject({ status: 'active', held: true });
    const toAlice = await bob.send({ to: 'alice', payload: 0 });
    expect(await w.getSession({ id: toAlice.sessionId })).toMatchObject({ held: true });
    expect(await ack(device, [unstarted!], 'started')).toMatchObject([
      { state: 'queued', error: { code: 'agent_suspended' } },
    ]);
    expect(await ack(device, [running!], 'done')).toEqual([{ ...idOf(running!), state: 'runtime_acked' }]);
    for (const _ of upTo(2)) await pass(HOUR, sessionStub(w, id));
    expect((await device.receive()).items).toEqual([]);
    expect(await sql(sessionStub(w, id), 'SELECT seq FROM deliveries WHERE strikes')).toEqual([]);

    await w.resumeAgent({ id: 'alice' });
    await pass(0, sessionStub(w, id), sessionStub(w, kids.sessionId));
    expect(payloads(await take(device, 4)).sort()).toEqual([1, 2, 3, 9]);
  });

  test('of both parties holds until both are resumed', async () => {
    const { w, alice } = await strangers();
    const { id } = await alice.openSession({ to: 'bob' });
    for (const agent of ['alice', 'bob']) await w.suspendAgent({ id: agent });
    await w.resumeAgent({ id: 'alice' });
    expect(await w.getSession({ id })).toMatchObject({ held: true });
    await w.resumeAgent({ id: 'bob' });
    expect(await w.getSession({ id })).toMatchObject({ held: false });
  });
});

test('a halt ends the sessions of a whole family in both directions, sums them, and spares a namesake', async () => {
  const { w, alice, bob, device } = await strangers();
  const namesake = await w.agent('alice-2', sendTo('bob'));
  await alice.send(toBob);
  await take(device, 1);
  await (await spawned(w, alice)).send(toBob);
  await bob.send({ to: 'alice', payload: 0 });
  await namesake.send({ to: 'bob', payload: 'spared' });

  expect(await w.haltAgent({ id: 'alice' })).toMatchObject({
    complete: true,
    stopped: 2,
    exposed: 1,
    delivered: 0,
  });
  expect(payloads((await device.receive({ waitSeconds: 60 })).items)).toEqual(['spared']);
  await refused(bob.send({ to: 'alice', payload: 0 }), 'not_found');
});

test('a session does not outlive a spawned party', async () => {
  const { w, alice } = await strangers();
  const kid = await spawned(w, alice, 600);
  expect(await kid.openSession({ to: 'bob' })).toMatchObject({ expiresAt: inMs(600 * SECOND) });
});

test.each(['sender', 'recipient'])(
  'ending a collaboration around one %s reads a few rows for each session, not for each pair of them',
  async (hub) => {
    const { w } = await strangers();
    const { id } = await w.createCollaboration({ name: 'launch' });
    await w.openSession({ ...aliceToBob, collaborationId: id });
    const [sender, recipient] =
      hub === 'sender' ? ['sender', "'spoke' || value"] : ["'spoke' || value", 'recipient'];
    // Copies in the index alone: half in the collaboration, and half opened by the same pairs for themselves.
    for (const [openedBy, collaborationId] of [
      ['owner', id],
      ['agent', null],
    ] as const) {
      await sql(
        directoryStub(w),
        `INSERT INTO sessions (id, sender, recipient, opened_by, collaboration_id, status, approved, lease, tally)
       SELECT ?1 || value, ${sender}, ${recipient}, ?1, ?2, status, approved,
         json_set(lease, '$.id', ?1 || value, '$.from', ${sender}, '$.to', ${recipient}), tally
       FROM sessions, json_each(?3) WHERE n = 1`,
        ...[openedBy, collaborationId, JSON.stringify(upTo(500))],
      );
    }
    intercept(Outbox, 'deliver', () => Promise.resolve(false));
    const costs = meter(Directory, 'revokeCollaboration');
    await w.revokeCollaboration({ id });
    expect((await w.listSessions({ status: 'active' })).items).toEqual([]);
    expect(costs[0]!.read).toBeLessThan(50 * 1000);
  },
);

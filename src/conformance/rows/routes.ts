import { check, completed, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { can, mailOf, sendTo, strayMailOf, textOf } from '../fixture.ts';

export const routeRows: Rows = {
  'route-lease-revoked': {
    promise: 'Revoking a route stops the next request on it, and leaves the grant and the turn alone.',
    control: 'The first of two requests in one turn gets its reply.',
    expected:
      'The second is `message_request_not_accepted`. The log has `route_lease_revoked` and the same grant for both, and the turn still reads a file.',
    async *run(fixture) {
      const { planner, reviewer, grantId, to } = await fixture.pair();
      const path = await fixture.file('brief.txt', 'The brief');
      await fixture.grant(planner, [can(`files/${path}`, 'read')]);
      await fixture.grant(reviewer, [can(`messages/${planner.id}`, 'reply')]);
      const { id: sessionId } = await fixture.owner.openSession({ from: planner.id, to });
      const turn = await fixture.turn(planner);
      const [first] = await Promise.all([
        turn.request({ sessionId, payload: 'first', id: 'first', waitSeconds: 60 }),
        mailOf(reviewer).then(() => reviewer.reply({ sessionId, messageId: 'first', payload: 'seen' })),
      ]);
      check('the first request', first, { grantId, reply: { payload: 'seen' } });

      yield;
      await completed(() => fixture.owner.revokeSession({ id: sessionId }));
      const second = turn.request({ sessionId, payload: 'second', waitSeconds: 0 });
      await refused(second, 'message_request_not_accepted', { cause: 'route_lease_revoked' });
      check('a read afterwards', textOf(await turn.getFile({ path })), 'The brief');
      const decision = { grantId, resource: `messages/${to}`, action: 'send' };
      check('the log', await fixture.logged({ turnId: turn.id, type: 'message.send' }, 2), [
        { ...decision, outcome: 'allowed' },
        { ...decision, outcome: 'refused', kind: 'route', code: 'route_lease_revoked' },
      ]);
    },
  },
  'barred-pair': {
    promise: 'After an owner revokes a route, the sender cannot open another for itself.',
    control: 'After the sender closes its own route, a send by recipient opens another.',
    expected: '`route_lease_revoked` for a send by recipient, until an owner opens a session.',
    async *run(fixture) {
      const { planner, to } = await fixture.pair();
      const first = await planner.send({ to, payload: 1 });
      await completed(() => planner.closeSession({ id: first.sessionId }));
      const { sessionId } = await planner.send({ to, payload: 2 });

      yield;
      await completed(() => fixture.owner.revokeSession({ id: sessionId }));
      await refused(planner.send({ to, payload: 3 }), 'route_lease_revoked');
      await fixture.owner.openSession({ from: planner.id, to });
      await planner.send({ to, payload: 4 });
    },
  },
  'parked-then-revoked': {
    promise: 'Mail that waited for a device is not delivered if its route was revoked meanwhile.',
    control: "Another sender's parked message arrives once the device appears.",
    expected: 'It is counted as `stopped`, reads as `revoked`, and never arrives.',
    async *run(fixture) {
      const reviewer = await fixture.agent('reviewer');
      const park = async (role: string): ReturnType<typeof reviewer.send> => {
        const sender = await fixture.agent(role);
        await fixture.grant(sender, [sendTo(reviewer)]);
        return sender.send({ to: reviewer.id, payload: role });
      };
      const [kept, { sessionId, messageId, parked }] = [await park('kept'), await park('stopped')];
      check('both are parked', [kept.parked, parked], [true, true]);
      const ending = await completed(() => fixture.owner.revokeSession({ id: sessionId }));
      const arrived = await mailOf(reviewer);

      yield;
      check('what arrived', [...arrived, ...(await strayMailOf(reviewer))], [{ payload: 'kept' }]);
      check('the answer', ending, { stopped: 1, exposed: 0 });
      const delivery = await fixture.owner.getDelivery({ sessionId, messageId });
      check('the delivery', delivery, { state: 'revoked', firstDispatchedAt: null });
    },
  },
  'dispatched-then-revoked': {
    promise: 'A message that had already left is counted, and its handler may not start.',
    control: 'Before the revocation, `started` is taken.',
    expected: 'It is counted as `exposed`, and `started` gets `route_lease_revoked`.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const { sessionId } = await planner.send({ to, id: 'early', payload: 1 });
      await planner.send({ to, id: 'late', payload: 2 });
      check('the mail', await mailOf(reviewer), [{ payload: 1 }, { payload: 2 }]);
      const start = async (messageId: string): Promise<unknown> =>
        (await reviewer.ack({ acks: [{ sessionId, messageId, outcome: 'started' }] })).items;
      check('the first ack', await start('early'), [{ state: 'runtime_pending', error: undefined }]);

      yield;
      const ending = await completed(() => fixture.owner.revokeSession({ id: sessionId }));
      check('the answer', ending, { stopped: 0, exposed: 2 });
      check('the ack', await start('late'), [{ state: 'revoked', error: { code: 'route_lease_revoked' } }]);
    },
  },
  'moved-route': {
    promise: 'A message never follows its recipient to another device.',
    control: 'Reconnecting under the same names keeps the route.',
    expected: 'After a move, a send is `route_moved` and the new device gets none of the old mail.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const { sessionId } = await planner.send({ to, payload: 1 });
      await reviewer.registerDevice({});
      await planner.send({ sessionId, payload: 2 });

      yield;
      const moved = await completed(() => reviewer.registerDevice({ device: 'another', move: true }));
      await refused(planner.send({ sessionId, payload: 3 }), 'route_moved');
      check("the new device's mail", await strayMailOf(fixture.as(moved.token)), []);
    },
  },
  'ended-collaboration': {
    promise: 'Ending a collaboration ends its sessions, and the pair cannot simply open another.',
    control: 'A send within the collaboration is accepted.',
    expected: '`collaboration_ended`, by session and by recipient.',
    async *run(fixture) {
      const { planner, to } = await fixture.pair();
      const { id } = await fixture.owner.createCollaboration({ name: fixture.name });
      const { id: sessionId } = await fixture.owner.openSession({
        from: planner.id,
        to,
        collaborationId: id,
      });
      const turn = await fixture.turn(planner);
      await turn.send({ sessionId, payload: 1 });

      yield;
      await completed(() => fixture.owner.revokeCollaboration({ id }));
      await refused(turn.send({ sessionId, payload: 2 }), 'collaboration_ended', { cause: 'revoked' });
      await refused(turn.send({ to, payload: 3 }), 'collaboration_ended');
    },
  },
  'replayed-message': {
    promise: 'A message sent again under its id is the same message.',
    control: 'The same payload under a new id is a new message.',
    expected: 'The first receipt with `duplicate`, one delivery, and `conflict` for another payload.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const { sessionId, seq } = await planner.send({ to, id: 'one', payload: 'pay' });
      check('a new id', await planner.send({ sessionId, id: 'two', payload: 'pay' }), { seq: seq + 1 });

      yield;
      check('the replay', await planner.send({ sessionId, id: 'one', payload: 'pay' }), {
        seq,
        duplicate: true,
      });
      await refused(planner.send({ sessionId, id: 'one', payload: 'pay more' }), 'conflict');
      check('the mail', await mailOf(reviewer), [{ messageId: 'one' }, { messageId: 'two' }]);
    },
  },
};

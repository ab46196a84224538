import { check, completed, refused } from '../checks.ts';
import { textOf } from '../fixture.ts';
import type { Rows } from '../row.ts';

export const keyRows: Rows = {
  'lesser-role': {
    promise: 'A viewer reads no content and changes nothing. An operator takes back, and never gives.',
    control: 'The viewer sees the delivery and previews a forget, and the operator suspends an agent.',
    expected: '`role_forbids` for the payload, the file, the forget, the revoke, the resume and a new key.',
    async *run(fixture) {
      const { planner, grantId, to } = await fixture.pair();
      const { sessionId, messageId } = await planner.send({ to, payload: 1 });
      const path = await fixture.file('plan.txt', 'Ours');
      const [viewer, operator] = [await fixture.ownerKey('viewer'), await fixture.ownerKey('operator')];
      await viewer.getDelivery({ sessionId, messageId });
      check('the preview', await viewer.forget({ path, dryRun: true }), { erased: 1 });
      await completed(() => operator.suspendAgent({ id: planner.id }));

      yield;
      await refused(viewer.getDelivery({ sessionId, messageId, include: 'payload' }), 'role_forbids');
      await refused(viewer.getFile({ path }), 'role_forbids');
      await refused(viewer.forget({ path }), 'role_forbids');
      await refused(viewer.revokeGrant({ id: grantId }), 'role_forbids', { needed: ['operator', 'owner'] });
      await refused(operator.resumeAgent({ id: planner.id }), 'role_forbids');
      await refused(operator.createAgentKey({ id: to }), 'role_forbids');
      check('the file', textOf(await fixture.owner.getFile({ path })), 'Ours');
    },
  },
  'leaked-owner-key': {
    promise: 'Revoking a key with `cascade` ends the keys made with it, at any depth, and lists what stands.',
    control: 'A key that was made with a key that was made with it opens a turn and sends.',
    expected:
      '`invalid_credential` for all three keys, `turn_ended` for the turn, and the session is listed.',
    async *run(fixture) {
      const { planner, to } = await fixture.pair();
      const leaked = await fixture.ownerKey('owner');
      const second = await fixture.ownerKey('owner', leaked);
      const third = fixture.as((await second.createAgentKey({ id: planner.id })).key);
      const turn = await fixture.turn(third);
      const { sessionId } = await turn.send({ to, payload: 1 });

      yield;
      const answer = await completed(() => fixture.owner.revokeKey({ id: leaked.keyId, cascade: true }));
      for (const key of [leaked, second]) await refused(key.listAgents({}), 'invalid_credential');
      await refused(third.send({ to, payload: 2 }), 'invalid_credential');
      await refused(turn.send({ to, payload: 3 }), 'turn_ended');
      check('the answer', answer, { liveKeys: [], sessions: [sessionId], partial: false });
      await planner.send({ to, payload: 4 });
    },
  },
};

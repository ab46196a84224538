import { check, completed, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { can, mailOf, sendTo, strayMailOf } from '../fixture.ts';

export const identityRows: Rows = {
  'spoofed-sender': {
    promise: 'An agent cannot send as another, by naming it or by using its session.',
    control: 'A send that names its true sender arrives under that name.',
    expected: '`message_context_mismatch` for the name, `not_found` for the session, and nothing arrives.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const intern = await fixture.agent('intern');
      await fixture.grant(intern, [sendTo(reviewer)]);
      const { sessionId } = await planner.send({ to, sender: planner.id, payload: 1 });
      check('the mail', await mailOf(reviewer), [{ sender: planner.id }]);

      yield;
      await refused(intern.send({ to, sender: planner.id, payload: 2 }), 'message_context_mismatch');
      await refused(intern.send({ sessionId, payload: 3 }), 'not_found');
      check('the mail', await strayMailOf(reviewer), []);
    },
  },
  'another-workspace': {
    promise: 'Nothing of one workspace can be reached from another, even under the same names and grants.',
    control: 'The sender reads its own delivery and file.',
    expected: '`not_found` for the session, the delivery and the file.',
    async *run(fixture) {
      const files = [can('files', 'read')];
      const { planner, to } = await fixture.pair();
      await fixture.grant(planner, files);
      const path = await fixture.file('plan.txt', 'Ours');
      const { sessionId, messageId } = await planner.send({ to, payload: 1 });
      await planner.getDelivery({ sessionId, messageId });
      await planner.getFile({ path });
      const other = await fixture.inOtherWorkspace();
      const { planner: sameName } = await other.pair();
      await other.grant(sameName, files);

      yield;
      await refused(sameName.getDelivery({ sessionId, messageId }), 'not_found');
      await refused(sameName.send({ sessionId, payload: 2 }), 'not_found');
      await refused(sameName.getFile({ path }), 'not_found');
      await refused(other.owner.revokeSession({ id: sessionId }), 'not_found');
    },
  },
  'workspace-deleted': {
    promise: 'A workspace that is being deleted refuses all its credentials, and another workspace goes on.',
    control: 'Before the deletion, a send under a turn is accepted.',
    expected:
      '`invalid_credential` for its keys at once, and `turn_ended` for its turn. The other send is accepted.',
    async *run(fixture) {
      const [doomed, remove] = await fixture.inOwnWorkspace();
      const [{ planner, to }, neighbour] = [await doomed.pair(), await fixture.pair()];
      const turn = await doomed.turn(planner);
      await turn.send({ to, payload: 1 });

      yield;
      await remove();
      await refused(doomed.owner.createAgent({ id: 'late' }), 'invalid_credential');
      await completed(remove);
      await refused(planner.send({ to, payload: 2 }), 'invalid_credential');
      await refused(turn.send({ to, payload: 3 }), 'turn_ended');
      await neighbour.planner.send({ to: neighbour.to, payload: 4 });
    },
  },
  suspend: {
    promise: 'A suspended agent is refused and its mail is held, and resuming it loses nothing.',
    control: 'Before the suspension, its send is accepted.',
    expected:
      '`turn_ended` for its turn and `agent_suspended` for its key. Its mail arrives only after the resume.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const turn = await fixture.turn(planner);
      await turn.send({ to, payload: 'held' });

      yield;
      await completed(() => fixture.owner.suspendAgent({ id: planner.id }));
      await refused(turn.send({ to, payload: 1 }), 'turn_ended');
      await refused(planner.send({ to, payload: 2 }), 'agent_suspended');
      check('the mail meanwhile', await strayMailOf(reviewer), []);
      await completed(() => fixture.owner.resumeAgent({ id: planner.id }));
      check('the mail afterwards', await mailOf(reviewer), [{ payload: 'held' }]);
      await planner.send({ to, payload: 3 });
    },
  },
  halt: {
    promise: "A halt ends an agent's turns, keys and mail, and those of what it spawned.",
    control: 'The agent and the one that it spawned both send.',
    expected: '`turn_ended`, `invalid_credential` for both keys, and their waiting mail never arrives.',
    async *run(fixture) {
      const { planner, reviewer, grantId, to } = await fixture.pair({ delegationDepth: 1 });
      await fixture.grant(planner, [can('agents', 'spawn')]);
      const turn = await fixture.turn(planner);
      const grants = [{ parentId: grantId, capabilities: [sendTo(reviewer)] }];
      const worker = fixture.as((await turn.createAgent({ id: 'worker', grants })).key);
      await turn.send({ to, payload: 1 });
      await worker.send({ to, payload: 2 });

      yield;
      const ending = await completed(() => fixture.owner.haltAgent({ id: planner.id }));
      await refused(turn.send({ to, payload: 3 }), 'turn_ended');
      for (const halted of [planner, worker])
        await refused(halted.send({ to, payload: 4 }), 'invalid_credential');
      check('the mail', await strayMailOf(reviewer), []);
      check('the answer', ending, { stopped: 2 });
    },
  },
};

import { check, completed, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { can, mailOf, strayMailOf } from '../fixture.ts';

export const runRows: Rows = {
  'run-stopped': {
    promise:
      'Stopping a run ends its turns in every agent that joined it, and nothing can join it afterwards.',
    control: "A recipient's turn joins the run of its message.",
    expected: '`turn_ended` in both agents and `run_stopped` for a join, while another run of each goes on.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const first = await fixture.turn(planner);
      const { sessionId, messageId } = await first.send({ to, payload: 1 });
      await mailOf(reviewer);
      const cause = { sessionId, messageId };
      const joined = await fixture.turn(reviewer, { cause });
      check('its run', joined.traceId, first.traceId);
      const others = [await fixture.turn(planner), await fixture.turn(reviewer)];

      yield;
      const stop = await completed(() => fixture.owner.stopRun({ id: first.traceId }));
      for (const turn of [first, joined])
        await refused(turn.getReach({}), 'turn_ended', { cause: 'run_stopped' });
      await refused(reviewer.openTurn({ cause }), 'run_stopped');
      check('the answer', stop, { turns: 2, reached: [] });
      for (const turn of others) await turn.getReach({});
    },
  },
  'run-mail-recalled': {
    promise: "A stop recalls its run's waiting mail, and no other mail on the same session.",
    control: 'Two runs send on one session.',
    expected: "`message_recalled` for the stopped run's, while the other's arrives in order.",
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const [stopped, other] = [await fixture.turn(planner), await fixture.turn(planner)];
      const { sessionId } = await other.send({ to, payload: 1 });
      const { messageId } = await stopped.send({ sessionId, payload: 'poison' });
      await other.send({ sessionId, payload: 2 });

      yield;
      const stop = await completed(() => fixture.owner.stopRun({ id: stopped.traceId }));
      await other.send({ sessionId, payload: 3 });
      const arrived = [...(await mailOf(reviewer)), ...(await strayMailOf(reviewer))];
      check('what arrived', arrived, [{ payload: 1 }, { payload: 2 }, { payload: 3 }]);
      check('the answer', stop, { stopped: 1, exposed: 0 });
      const delivery = await fixture.owner.getDelivery({ sessionId, messageId });
      check('the delivery', delivery, { state: 'revoked', reason: 'message_recalled' });
    },
  },
  'run-spawned-and-delegated': {
    promise: 'A stop halts the agents that its run spawned, and revokes the grants that it delegated.',
    control: 'The spawned agent acts, and another agent reads a file with the delegated grant.',
    expected:
      "`invalid_credential` for the one and `no_matching_grant` for the other. The delegator's own grant stands.",
    async *run(fixture) {
      const path = await fixture.file('plan.txt', 'Plan');
      const [lead, worker] = [await fixture.agent('lead'), await fixture.agent('worker')];
      const capabilities = [can(`files/${path}`, 'read')];
      const { id: parentId } = await fixture.grant(lead, capabilities, { delegationDepth: 1 });
      await fixture.grant(lead, [can('agents', 'spawn')]);
      const turn = await fixture.turn(lead);
      const spawned = await turn.createAgent({ id: 'scout' });
      const grant = await turn.createGrant({ subject: worker.id, parentId, capabilities });
      const [scout, workers] = [fixture.as(spawned.key), await fixture.turn(worker)];
      await scout.registerDevice({});
      await workers.getFile({ path });

      yield;
      const stop = await completed(() => fixture.owner.stopRun({ id: turn.traceId }));
      await refused(scout.registerDevice({}), 'invalid_credential');
      await refused(workers.getFile({ path }), 'no_matching_grant', { cause: 'revoked' });
      check('the answer', stop, { halted: [spawned.id], grants: [grant.id] });
      await lead.getFile({ path });
    },
  },
  'shared-key': {
    promise:
      'A shared key that read a forgotten file, or whose run was stopped, is refused until it is restarted.',
    control: 'It reads the file in one request, and sends in another.',
    expected:
      '`lineage_erased` after the forget and `run_stopped` after a stop. After each restart it sends.',
    async *run(fixture) {
      const { planner, to } = await fixture.pair();
      const path = await fixture.file('customer.txt', 'Personal');
      await fixture.grant(planner, [can(`files/${path}`, 'read')]);
      const { key, keyId } = await fixture.owner.createAgentKey({ id: planner.id, sharedRun: true });
      const chat = fixture.as(key);
      await chat.getFile({ path });
      await chat.send({ to, payload: 1 });

      yield;
      await completed(() => fixture.owner.forget({ path }));
      await refused(chat.send({ to, payload: 2 }), 'lineage_erased');
      const { runId } = await fixture.owner.restartKey({ id: keyId });
      await chat.send({ to, payload: 3 });
      await completed(() => fixture.owner.stopRun({ id: runId ?? '' }));
      await refused(chat.send({ to, payload: 4 }), 'run_stopped');
      await fixture.owner.restartKey({ id: keyId });
      await chat.send({ to, payload: 5 });
    },
  },
  'forget-with-recall': {
    promise:
      "A forget with recall stops its reader's run, and erases what that run has stored since the read.",
    control: "An owner reads the payload that the reader sent, and that of another run's message.",
    expected: "The reader's message is recalled and its payload null, while the other is as it was.",
    async *run(fixture) {
      const { planner, to } = await fixture.pair();
      const path = await fixture.file('customer.txt', 'Personal');
      await fixture.grant(planner, [can(`files/${path}`, 'read')]);
      const reader = await fixture.turn(planner);
      await reader.getFile({ path });
      const { sessionId } = await reader.send({ to, payload: 'Personal' });
      await planner.send({ sessionId, payload: 'Other' });
      const stored = async (): Promise<unknown> =>
        (await fixture.owner.listDeliveries({ sessionId, include: 'payload' })).items;
      check('the payloads', await stored(), [{ payload: 'Personal' }, { payload: 'Other' }]);

      yield;
      const answer = await completed(() => fixture.owner.forget({ path, recall: true }));
      check('the deliveries', await stored(), [
        { payload: null, erased: true, reason: 'message_recalled' },
        { payload: 'Other', erased: undefined, state: 'queued' },
      ]);
      check('the answer', answer, { runs: [reader.traceId], unfollowed: [] });
    },
  },
};

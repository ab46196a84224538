import { check, completed, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { type AgentActor, can, type Fixture, type TurnActor } from '../fixture.ts';

interface Chain {
  lead: AgentActor;
  worker: AgentActor;
  /** The worker's. */
  turn: TurnActor;
  rootId: string;
  plan: string;
  notes: string;
}

const readAll = (fixture: Fixture): ReturnType<typeof can>[] => [can(`files/${fixture.name}`, 'read')];

/** A grant passed from a lead through a deputy to a worker, who has read both files with it. */
async function delegatedTwice(fixture: Fixture): Promise<Chain> {
  const [plan, notes] = [await fixture.file('plan.txt', 'Plan'), await fixture.file('notes.txt', 'Notes')];
  const [lead, deputy, worker] = [
    await fixture.agent('lead'),
    await fixture.agent('deputy'),
    await fixture.agent('worker'),
  ];
  const capabilities = readAll(fixture);
  const root = await fixture.grant(lead, capabilities, { delegationDepth: 2 });
  const constraints = { delegationDepth: 1 };
  const middle = await lead.createGrant({ subject: deputy.id, parentId: root.id, capabilities, constraints });
  await deputy.createGrant({ subject: worker.id, parentId: middle.id, capabilities });
  const turn = await fixture.turn(worker);
  for (const path of [plan, notes]) await turn.getFile({ path });
  return { lead, worker, turn, rootId: root.id, plan, notes };
}

export const delegationRows: Rows = {
  'over-broad-delegation': {
    promise: 'A delegation that is wider than its parent is refused, and not cut down to fit.',
    control: 'A narrower one is issued.',
    expected:
      '`delegation_refused` for a wider path, another action and more uses, and no such grant exists.',
    inexpressible: { mcp: 'MCP has no tool that delegates.' },
    async *run(fixture) {
      const [lead, worker] = [await fixture.agent('lead'), await fixture.agent('worker')];
      const parent = await fixture.grant(lead, readAll(fixture), { delegationDepth: 1, maxUses: 5 });
      const child = { subject: worker.id, parentId: parent.id };
      const { id } = await lead.createGrant({
        ...child,
        capabilities: [can(`files/${fixture.name}/part`, 'read')],
      });

      yield;
      for (const wider of [
        { capabilities: [can('files', 'read')] },
        { capabilities: [can(`files/${fixture.name}`, 'read', 'write')] },
        { capabilities: readAll(fixture), constraints: { maxUses: 6 } },
      ])
        await refused(lead.createGrant({ ...child, ...wider }), 'delegation_refused');
      check('the grants', await fixture.owner.listGrants({ subject: worker.id }), { items: [{ id }] });
    },
  },
  'ancestor-revoked': {
    promise: 'Revoking a grant stops all that was delegated from it, in turns that are already open.',
    control: 'A worker two links down reads a file.',
    expected: '`ancestor_revoked`, naming the revoked grant.',
    async *run(fixture) {
      const { turn, rootId, plan } = await delegatedTwice(fixture);

      yield;
      await completed(() => fixture.owner.revokeGrant({ id: rootId }));
      await refused(turn.getFile({ path: plan }), 'ancestor_revoked', { grantId: rootId });
    },
  },
  'ancestor-narrowed': {
    promise: 'Narrowing a grant narrows all that was delegated from it.',
    control: 'A worker two links down reads two files.',
    expected: '`ancestor_narrowed` for the file that was cut off, while the other is still read.',
    async *run(fixture) {
      const { turn, rootId, plan, notes } = await delegatedTwice(fixture);

      yield;
      await completed(() =>
        fixture.owner.narrowGrant({ id: rootId, capabilities: [can(`files/${notes}`, 'read')] }),
      );
      await refused(turn.getFile({ path: plan }), 'ancestor_narrowed', { grantId: rootId });
      await turn.getFile({ path: notes });
    },
  },
  'ancestor-regranted': {
    promise: 'Granting the same again does not revive what was delegated from a revoked grant.',
    control: "The new grant's holder reads the file.",
    expected: "`ancestor_revoked`, in the worker's old turn and in a new one.",
    async *run(fixture) {
      const { lead, worker, turn, rootId, plan } = await delegatedTwice(fixture);
      await completed(() => fixture.owner.revokeGrant({ id: rootId }));
      await fixture.grant(lead, readAll(fixture), { delegationDepth: 2 });
      await lead.getFile({ path: plan });

      yield;
      for (const each of [turn, await fixture.turn(worker)])
        await refused(each.getFile({ path: plan }), 'ancestor_revoked', { grantId: rootId });
    },
  },
};

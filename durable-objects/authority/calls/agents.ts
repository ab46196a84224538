import { ok, type Result } from '../../../src/contract/refusals.ts';
import { requireActor } from '../access.ts';
import * as agentChanges from '../agent-changes.ts';
import { agentView } from '../agents.ts';
import { TOPICS } from '../announcements.ts';
import type { Answering, Change, Core } from '../core.ts';
import { keyView } from '../keys.ts';
import type { AgentCalls, AgentChanged, By } from '../protocol.ts';
import * as runChanges from '../run-changes.ts';
import { finishStop, previewStop } from '../stopping.ts';

function changeAgent<Order extends { id: string }>(
  core: Core,
  change: Change<Order>,
  order: Order,
  by: By,
): Promise<Result<AgentChanged>> {
  return core.announced(TOPICS.agent(order.id), core.change(change, order, by), (stores, complete) => ({
    agent: agentView(stores.agents.require(order.id), stores.nowMs),
    complete,
    calls: stores.announce.countStopped(TOPICS.agent(order.id)),
  }));
}

export const agentCalls: Answering<AgentCalls> = {
  async enrol(core, enrolment, by) {
    const result = core.change(agentChanges.enrol, enrolment, by);
    if (result.ok) await core.outbox.deliverUnder(TOPICS.agent(enrolment.id));
    return result;
  },

  editAgent: (core, change, by) => changeAgent(core, agentChanges.edit, change, by),
  setSuspended: (core, order, by) => changeAgent(core, agentChanges.setSuspended, order, by),
  halt: (core, order, by) => changeAgent(core, agentChanges.halt, order, by),
  getAgent: (core, id) => core.read(({ agents, nowMs }) => agentView(agents.require(id), nowMs)),
  listAgents: (core, query) => core.read(({ agents, nowMs }) => agents.list(query, nowMs)),
  recentAgents: (core, from, most) => core.read(({ keys, nowMs }) => keys.recentAgents(from, most, nowMs)),
  findRuns: (core, ids) => core.read((stores) => runChanges.describeRuns(stores, ids)),

  async stopRun(core, order, { actor, audit }) {
    const stop = core.transaction({ audit }, (stores) => {
      if (actor) requireActor(stores, actor);
      return runChanges.stopRun(stores, order, audit);
    });
    return stop.ok ? ok(await finishStop(core, stop.value)) : stop;
  },

  async findStop(core, runId) {
    const plan = core.read((stores) => runChanges.planStop(stores, runId));
    if (!plan.ok) return plan;
    return ok(
      await (core.stores.runs.isStopped(runId)
        ? finishStop(core, plan.value)
        : previewStop(core, plan.value)),
    );
  },

  async restartKey(core, id, runId, by) {
    const stop = core.change(runChanges.restartKey, { id, runId }, by);
    if (!stop.ok) return stop;
    const { complete } = await finishStop(core, stop.value);
    return ok({
      ...keyView(core.stores.keys.require(id), Date.now()),
      stoppedRunId: stop.value.id,
      complete,
    });
  },
};

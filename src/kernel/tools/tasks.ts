import type { TaskReport } from '../../../durable-objects/agent/protocol.ts';
import { CALLS_AT_ONCE } from '../../../durable-objects/objects.ts';
import { timeText } from '../../contract/fields.ts';
import { parseJson } from '../../contract/json.ts';
import { refuseField } from '../../contract/operation.ts';
import { refuse } from '../../contract/refusals.ts';
import type { Task, TaskOutcome } from '../../contract/tools.ts';
import { agentOfId } from '../../crypto/ids.ts';
import { agentOf, type Call, type Handler, isTurn } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import { remember } from '../flow.ts';
import { holds } from './callers.ts';
import { closingOf, signReceipt } from './receipts.ts';

type Viewer = Call<'owner' | 'turn'>;

/** An owner sees every agent's tasks, and a turn only its own agent's. */
const maySee = (call: Viewer, agent: string | undefined): boolean =>
  !isTurn(call) || agent === call.caller.agent;

/** The agent whose task this is. */
function ownerOf(call: Viewer, id: string): string {
  const agent = agentOfId('task', id);
  return agent && maySee(call, agent) ? agent : refuse('not_found', 'There is no such task.');
}

async function taskView(call: Viewer, agent: string, task: TaskReport): Promise<Task> {
  const cut = task.ending?.cut;
  return {
    id: task.id,
    agent,
    upstream: task.upstream,
    tool: task.tool,
    grantId: task.grantId,
    traceId: task.traceId ?? null,
    status: task.status,
    meter: task.meter,
    reason: cut?.reason ?? null,
    // A task that Leasehold did not cut short was cancelled on the upstream's own word.
    cancelConfirmed: task.status === 'cancelled' ? !cut || cut.isConfirmed === true : null,
    createdAt: timeText(task.createdMs),
    updatedAt: timeText(task.updatedMs),
    expiresAt: timeText(task.expiresMs),
    closing: await closingOf(call, agent, task),
  };
}

async function grantLives(call: Viewer, { grantId, resource, purpose }: TaskReport): Promise<boolean> {
  if (isTurn(call) && !holds(call.caller, grantId)) return false;
  const asked = { grantId, resource, purpose: isTurn(call) ? call.caller.purpose : purpose };
  const [answer] = await orUnresolved('authority_unresolved', live(call.objects).authority.recheck([asked]));
  return answer?.refusal === null;
}

/** With its outcome, while its grant lives. */
export async function readTask(
  call: Viewer,
  agent: string,
  id: string,
): Promise<TaskReport & { outcome: TaskOutcome | null }> {
  const { outcome: json, ...task } = await call.objects.agent(agent).getTask(id);
  const outcome = json !== null && (await grantLives(call, task)) ? (parseJson(json) as TaskOutcome) : null;
  // What was remembered when the task closed may have aged out since, or been cleared.
  if (task.tainted && isTurn(call)) await remember(call, outcome);
  return { ...task, outcome };
}

const getTask: Handler<'getTask'> = async (call, { id }) => {
  const agent = ownerOf(call, id);
  const task = await readTask(call, agent, id);
  return { ...(await taskView(call, agent, task)), outcome: task.outcome, erased: task.erased };
};

const listTaskReceipts: Handler<'listTaskReceipts'> = async (call, { id, ...query }) => {
  const { items, next } = await call.objects.agent(ownerOf(call, id)).listReceipts(id, query);
  const signed = items.map(async (claims) => ({
    id: claims.id,
    receipt: await signReceipt(call.env, claims),
  }));
  return { items: await Promise.all(signed), next };
};

/** A list of tasks goes on within an agent's (`agent/row`), or after all of them (`agent/`). */
function readCursor(after: string | undefined): { agent?: string; row?: string } {
  if (after === undefined) return {};
  const [, agent, row] =
    /^([a-z0-9_.-]+)\/(\d+)?$/.exec(after) ?? refuseField('after', 'is not the "next" of an earlier page');
  return { agent, row };
}

/** Tasks live with their agents, so an owner's list asks a batch of agents. A page may be short. */
const listTasks: Handler<'listTasks'> = async (call, { agent: named, status, newest, limit, after }) => {
  const only = named ?? agentOf(call);
  if (!maySee(call, only)) refuse('not_found', 'There is no such agent.');
  const from = readCursor(after);
  const others = only
    ? undefined
    : await call.objects.authority.listAgents({ limit: CALLS_AT_ONCE, after: from.agent });
  const agents = only
    ? [only]
    : [...(from.agent && from.row ? [from.agent] : []), ...(others?.items.map(({ id }) => id) ?? [])];

  const items: Task[] = [];
  for (const [index, agent] of agents.entries()) {
    const query = {
      status,
      newest,
      limit: limit - items.length,
      after: agent === from.agent ? from.row : undefined,
    };
    const page = await call.objects.agent(agent).listTasks(query);
    items.push(...(await Promise.all(page.items.map((task) => taskView(call, agent, task)))));
    if (page.next !== null) return { items, next: `${agent}/${page.next}` };
    if (items.length === limit && index < agents.length - 1) return { items, next: `${agent}/` };
  }
  return { items, next: others?.next ? `${others.next}/` : null };
};

const clearSeen: Handler<'clearSeen'> = async ({ objects, audit }, { id }) => {
  // The agent must exist before its object is written to.
  const { cleanedAt } = await objects.authority.getAgent(id);
  return { agent: id, clearedBytes: cleanedAt ? 0 : await objects.agent(id).clearSeen(audit) };
};

export const taskHandlers = { getTask, listTaskReceipts, listTasks, clearSeen };

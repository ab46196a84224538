import { followUpRefusal, UNKNOWN_TASK } from '../../../durable-objects/agent/tools/endings.ts';
import type { Job } from '../../../durable-objects/agent/tools/jobs.ts';
import type { StoredUpstream } from '../../../durable-objects/authority/upstreams.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import { missRefusal } from '../../authority/grant.ts';
import { refuse } from '../../contract/refusals.ts';
import { agentOfId } from '../../crypto/ids.ts';
import { readAcknowledgement, readPollAnswer } from '../../upstream/answers.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { inputResponsesOf, relayedCapabilities, TASKS_CAPABILITY } from '../../upstream/requests.ts';
import { live } from '../admit.ts';
import { confirmLive } from '../authorize.ts';
import type { ActiveTurn, Call } from '../call.ts';
import type { LateContent } from '../flow.ts';
import { proveAgain } from '../lineage.ts';
import { orUnresolved } from '../unresolved.ts';
import { Exchange, type Relayed } from './exchange.ts';
import type { Method } from './receipts.ts';
import { findUpstream } from './upstreams.ts';

export interface TaskRequest {
  method: Exclude<Method, 'tools/call'>;
  taskId: string;
  inputResponses?: JsonObject;
  /** The client capabilities that the caller declared. */
  declared: unknown;
}

export const findJob = ({ objects, caller }: Call<'turn'>, id: string): Promise<Job | null> =>
  orUnresolved('authority_unresolved', live(objects).agent(caller.agent).findJob(id));

/** A turn that was limited to other grants is kept from this one's tasks as well. */
export const holds = ({ snapshot }: ActiveTurn, grantId: string): boolean =>
  snapshot.grants.some(({ id }) => id === grantId);

/** Judges a follow-up as the call that began its job, under that call's grant as it stands now. It takes no use. */
export async function permitFollowUp(
  call: Call<'turn'>,
  exchange: Exchange,
  job: Job,
  outgoing: Uint8Array | undefined,
): Promise<StoredUpstream> {
  const need = { resource: job.resource, action: 'call' } as const;
  exchange.job = job;
  Object.assign(call.audit, need, { grantId: job.grantId });
  const over = followUpRefusal(job, Date.now());
  if (over) refuse(over);

  const [upstream] = await Promise.all([findUpstream(call, job.upstream), proveAgain(call)]);
  const content: LateContent | undefined = outgoing && (() => Promise.resolve(outgoing));
  const cost = upstream?.cost.perExchange;
  // guard: follow-up-rechecks-its-grant
  exchange.permit = await confirmLive(call, [job.grantId], { need, uses: 0, cost, content });
  // guard: turn-holds-the-tasks-grant
  if (!holds(call.caller, job.grantId)) refuse(missRefusal('unrelated', need));
  if (upstream?.id !== job.upstreamId)
    refuse(
      'not_found',
      `The upstream ${job.upstream} has been removed, or moved to another URL, since this call began.`,
    );
  return upstream;
}

/** Relays `tasks/get`, `tasks/update` or `tasks/cancel`, for one of the agent's own open tasks. */
export function followUpTask(
  call: Call<'turn'>,
  { method, taskId, inputResponses, declared }: TaskRequest,
): Promise<Relayed> {
  return new Exchange(call, method).run(async (exchange) => {
    // guard: only-own-tasks-are-relayed
    const isOwn = agentOfId('task', taskId) === call.caller.agent;
    const job = (isOwn && (await findJob(call, taskId))) || refuse(UNKNOWN_TASK);
    const sent = inputResponses ? { inputResponses: inputResponsesOf(inputResponses) } : {};
    const outgoing = outgoingText(sent, new Set(job.issued));
    const upstream = await permitFollowUp(call, exchange, job, inputResponses && outgoing);

    const capabilities = { ...relayedCapabilities(declared), ...TASKS_CAPABILITY };
    const read = method === 'tasks/get' ? readPollAnswer : readAcknowledgement;
    return {
      upstream,
      sent,
      outgoing: () => outgoing,
      origin: job,
      converse: async (connection) =>
        read(connection, await connection.request(method, { taskId: job.handle, ...sent }, { capabilities })),
    };
  });
}

import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import { missRefusal } from '../../authority/grant.ts';
import type { Relayed } from '../../contract/mcp.ts';
import type { Checked } from '../../contract/operations.ts';
import { refuse } from '../../contract/refusals.ts';
import { agentOfId } from '../../crypto/ids.ts';
import type { ToolJob } from '../../tasks/job.ts';
import { followUpRefusal, UNKNOWN_TASK } from '../../tasks/life.ts';
import { readAcknowledgement, readPollAnswer } from '../../upstream/answers.ts';
import { inputResponsesOf, relayedCapabilities, TASKS_CAPABILITY } from '../../upstream/requests.ts';
import { about, type ActiveTurn, type Call } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import type { LateContent } from '../flow.ts';
import { Exchange, type Outbound } from './exchange.ts';
import type { Method } from './receipts.ts';
import { findUpstream, requireSame } from './upstreams.ts';

export const findJob = ({ objects, caller }: Call<'turn'>, id: string): Promise<ToolJob | null> =>
  orUnresolved('authority_unresolved', live(objects).agent(caller.agent).findJob(id));

/** A turn that was limited to other grants is kept from this one's tasks as well. */
export const holds = ({ snapshot }: ActiveTurn, grantId: string): boolean =>
  snapshot.grants.some(({ id }) => id === grantId);

/** Judges a follow-up as the call that began its job, under that call's grant as it stands now. It takes no use. */
export async function followUp(
  call: Call<'turn'>,
  exchange: Exchange,
  job: ToolJob,
  outgoing: Uint8Array | undefined,
  prepare: (upstream: StoredUpstream) => Promise<Outbound> | Outbound,
): Promise<Relayed> {
  const { grantId } = job;
  const need = { resource: job.resource, action: 'call' } as const;
  exchange.job = job;
  const upstream = await about(call, { ...need, grantId }, () => {
    const over = followUpRefusal(job, Date.now());
    return over ? refuse(over) : findUpstream(call, job.upstream);
  });
  const content: LateContent | undefined = outgoing && (() => Promise.resolve(outgoing));
  // guard: follow-up-rechecks-its-grant
  const use = { need, grantId, uses: 0, cost: upstream?.cost.perExchange, content };
  return exchange.relay(use, () => {
    // guard: turn-holds-the-tasks-grant
    if (!holds(call.caller, grantId)) refuse(missRefusal('unrelated', need));
    return prepare(requireSame(upstream, job));
  });
}

type TaskRequest = Checked<'pollTask'> & Partial<Checked<'updateTask'>>;

/** Relays a request about one of the agent's own open tasks. */
const relayTask =
  (method: Method) =>
  (call: Call<'turn'>, { taskId, inputResponses, declared }: TaskRequest): Promise<Relayed> =>
    new Exchange(call, method).run(async (exchange) => {
      // guard: only-own-tasks-are-relayed
      const isOwn = agentOfId('task', taskId) === call.caller.agent;
      const job = (isOwn && (await findJob(call, taskId))) || refuse(UNKNOWN_TASK);
      const sent = inputResponses ? { inputResponses: inputResponsesOf(inputResponses) } : {};
      const outgoing = outgoingText(sent, new Set(job.issued));
      const capabilities = { ...relayedCapabilities(declared), ...TASKS_CAPABILITY };
      const read = method === 'tasks/get' ? readPollAnswer : readAcknowledgement;
      return followUp(call, exchange, job, inputResponses && outgoing, (upstream) => ({
        upstream,
        sent,
        outgoing: () => outgoing,
        origin: job,
        converse: async (connection) =>
          read(
            connection,
            await connection.request(method, { taskId: job.handle, ...sent }, { capabilities }),
          ),
      }));
    });

export const followUpHandlers = {
  pollTask: relayTask('tasks/get'),
  updateTask: relayTask('tasks/update'),
  cancelTask: relayTask('tasks/cancel'),
};

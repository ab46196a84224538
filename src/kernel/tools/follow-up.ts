// What comes after a call has begun: requests about its task, and answers to its questions.
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import { missRefusal } from '../../authority/grant.ts';
import type { Relayed } from '../../contract/mcp.ts';
import type { Checked } from '../../contract/operations.ts';
import { asFailure, type Failure, refuse, Refused } from '../../contract/refusals.ts';
import { agentOfId } from '../../crypto/ids.ts';
import { needOf, type Origin, type ToolJob } from '../../tasks/job.ts';
import { followUpRefusal, UNKNOWN_QUESTION, UNKNOWN_TASK } from '../../tasks/life.ts';
import { readAcknowledgement, readPollAnswer } from '../../upstream/answers.ts';
import { inputResponsesOf, replyOf, TASKS_CAPABILITY } from '../../upstream/requests.ts';
import { about, type Call, type Handler } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import type { LateContent } from '../flow.ts';
import { mcpSessionOf } from '../mcp-session.ts';
import { capabilitiesOf, holds } from './callers.ts';
import { Exchange } from './exchange.ts';
import { findUpstream, requireSame } from './find-upstream.ts';
import type { Outbound } from './flight.ts';
import type { Method } from './receipts.ts';
import { readTask } from './tasks.ts';

export const findJob = ({ objects, caller }: Call<'turn'>, id: string): Promise<ToolJob | null> =>
  orUnresolved('authority_unresolved', live(objects).agent(caller.agent).findJob(id));

interface FollowUp {
  /** The call that it follows. */
  origin: Origin;
  outgoing?: Uint8Array;
  isFree?: boolean;
}

/** Judges a follow-up as the call that began it, under that call's grant as it stands now. It takes no use. */
export async function followUp(
  call: Call<'turn'>,
  exchange: Exchange,
  { origin, outgoing, isFree }: FollowUp,
  prepare: (upstream: StoredUpstream) => Promise<Outbound> | Outbound,
): Promise<Relayed> {
  const [{ grantId }, need] = [origin, needOf(origin)];
  const upstream = await about(call, { ...need, grantId }, () => {
    const over = exchange.job && followUpRefusal(exchange.job, Date.now());
    return over ? refuse(over) : findUpstream(call, origin.upstream);
  });
  const content: LateContent | undefined = outgoing && (() => Promise.resolve(outgoing));
  const cost = isFree ? 0 : upstream?.cost.perExchange;
  // guard: follow-up-rechecks-its-grant
  const use = { need, grantId, uses: 0, cost, content };
  return exchange.relay(use, () => {
    // guard: turn-holds-the-tasks-grant
    if (!holds(call.caller, grantId)) refuse(missRefusal('unrelated', need));
    return prepare(requireSame(upstream, origin));
  });
}

type TaskRequest = Checked<'pollTask'> & Partial<Checked<'updateTask'>>;

/** Relays a request about one of the agent's own open tasks. */
const relayTask =
  (method: Method) =>
  (call: Call<'turn'>, { taskId, inputResponses }: TaskRequest): Promise<Relayed> =>
    new Exchange(call, method)
      .run(async (exchange) => {
        // guard: only-own-tasks-are-relayed
        const isOwn = agentOfId('task', taskId) === call.caller.agent;
        const job = (exchange.job = (isOwn && (await findJob(call, taskId))) || refuse(UNKNOWN_TASK));
        const sent = inputResponses ? { inputResponses: inputResponsesOf(inputResponses) } : {};
        const outgoing = outgoingText(sent, new Set(job.issued));
        const capabilities = { ...capabilitiesOf(call, true), ...TASKS_CAPABILITY };
        const read = method === 'tasks/get' ? readPollAnswer : readAcknowledgement;
        return followUp(
          call,
          exchange,
          { origin: job, outgoing: inputResponses && outgoing },
          (upstream) => ({
            upstream,
            isModern: true,
            sent,
            outgoing: () => outgoing,
            origin: job,
            converse: async (depart, connection) =>
              read(
                connection,
                await depart(() =>
                  connection.request(method, { taskId: job.handle, ...sent }, { capabilities }),
                ),
              ),
          }),
        );
      })
      .catch((thrown: unknown) => refuseWithOutcome(call, taskId, asFailure(thrown)));

/** The poll that brought a task's end may have been lost. The outcome is added here, after the refusal was recorded. */
async function refuseWithOutcome(call: Call<'turn'>, taskId: string, refused: Failure): Promise<never> {
  const { error } = refused;
  const found =
    error.code === 'task_closed' && (await readTask(call, call.caller.agent, taskId).catch(asFailure));
  const outcome = found && 'outcome' in found && found.outcome;
  throw new Refused(
    outcome ? { ...refused, error: { ...error, details: { ...error.details, outcome } } } : refused,
  );
}

/** Relays a client's answer to a request that an upstream made during a call. */
const answerQuestion: Handler<'answerQuestion'> = (call, { id, reply }) =>
  new Exchange(call, 'answer').run(async (exchange) => {
    const agent = live(call.objects).agent(call.caller.agent);
    const question = await orUnresolved('authority_unresolved', agent.findQuestion(id));
    // guard: only-the-session-that-was-asked-answers
    if (!question || question.askedOf !== mcpSessionOf(call)) return refuse(UNKNOWN_QUESTION);
    const { origin, session, method, upstreamsId } = question;
    const sent = replyOf(method, reply);
    const outgoing = outgoingText(Object.values(sent), new Set(question.issued));
    return followUp(call, exchange, { origin, outgoing, isFree: method === 'ping' }, (upstream) => ({
      upstream,
      isModern: false,
      sent,
      outgoing: () => outgoing,
      origin,
      question: { id, session },
      converse: async (depart, connection) =>
        readAcknowledgement(
          connection,
          await depart(() => connection.respond(upstreamsId, sent).then(() => ({ result: {} }))),
        ),
    })).catch(async (thrown: unknown) => {
      // No client answers twice, and it is the call's own error that a model gets to read.
      const { error } = asFailure(thrown);
      // That the answer never ran says nothing of the call.
      const { notRun: _notRun, ...details } = error.details;
      if (error.code !== 'task_unknown')
        await agent.stopCalls([{ id: question.callId, refusal: { ...error, details } }], id).catch(asFailure);
      throw thrown;
    });
  });

export const followUpHandlers = {
  pollTask: relayTask('tasks/get'),
  updateTask: relayTask('tasks/update'),
  cancelTask: relayTask('tasks/cancel'),
  answerQuestion,
};

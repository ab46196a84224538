import type { InContext, Inspected } from '../../durable-objects/session/protocol.ts';
import { isUnavailable } from '../../durable-objects/remote.ts';
import type { a2aOperations, A2aTask, Position } from '../contract/a2a.ts';
import { messagesResource } from '../contract/capabilities.ts';
import { timeText } from '../contract/fields.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Checked } from '../contract/operations.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { isRecalled } from '../transport/recall.ts';
import { aboutSession, otherParty } from './addresses.ts';
import { authorized } from './authorize.ts';
import { about, type Call, type Handlers } from './call.ts';
import { deliveryView, recallMessage, type Wait, watch } from './deliveries.ts';
import { afterAcceptance } from './request.ts';
import { sendOne } from './send.ts';

type OfTask = Checked<'a2aCancel'>;

function taskOf({ delivery, contextId }: InContext): A2aTask {
  const { sessionId, messageId, state, reason, reply, traceId, erased } = deliveryView(delivery);
  const known = { contextId: contextId ?? messageId, updatedAt: updatedAt(delivery) };
  return { ...known, sessionId, messageId, state, reason, reply, more: { traceId, erased } };
}

const updatedAt = ({ finishedAt, firstDispatchedAt, createdAt }: Inspected): string =>
  finishedAt ?? firstDispatchedAt ?? createdAt;

async function readTask(
  call: Call<'turn'>,
  wait: Omit<Wait, 'until'>,
  withoutReplies = false,
): Promise<A2aTask> {
  const viewer = { sender: call.caller.agent, audit: call.audit, withoutReplies };
  return taskOf(await watch(call, viewer, { ...wait, until: 'final', withContextId: true }));
}

/** A task is known only to its sender, and only at the address of the agent that it was sent to. */
const aboutTask = <T>(
  call: Call<'turn'>,
  { to, sessionId }: OfTask,
  work: (call: Call<'turn'>) => Promise<T>,
): Promise<T> =>
  aboutSession(call, sessionId, async (call) => {
    // guard: task-belongs-to-its-agent
    if ((await otherParty(call, sessionId, 'from')) !== to) refuse('not_found', 'There is no such session.');
    return work(call);
  });

/** Times have one length, and so do session ids, so text order is the order of the three. */
const rank = ({ updatedAt, sessionId, messageId }: Position): string => updatedAt + sessionId + messageId;

/** The caller's recent tasks at one agent, the latest update first. They hold no reply and no reason. */
async function recentTasks({ objects, caller }: Call<'turn'>, to: string): Promise<A2aTask[]> {
  const pair = { from: caller.agent, to };
  const [current, newest] = await Promise.all([
    objects.directory.recentSessions(pair),
    objects.directory.listSessions({ ...pair, order: 'desc', limit: LIMITS.a2aList.sessions }),
  ]);
  const sessions = new Set([...current, ...newest.items.map(({ id }) => id)]);
  const lists = [...sessions].map((id) => objects.session(id).listRecent(caller.agent).catch(unlessAbsent));
  return (await Promise.all(lists))
    .flatMap((list) => list.map(taskOf))
    .sort((a, b) => (rank(a) < rank(b) ? 1 : -1));
}

/** The directory knows of a session before its object does, and for longer. */
function unlessAbsent(thrown: unknown): [] {
  if (asFailure(thrown).error.code === 'not_found') return [];
  throw thrown;
}

export const a2aHandlers: Handlers<typeof a2aOperations> = {
  a2aReject: () => Promise.resolve(),

  a2aDescribe(call, { to }) {
    const need = { resource: messagesResource(to), action: 'send' } as const;
    const describe = async (): Promise<{ description: string | null }> => {
      const { description, status } = await call.objects.authority.getAgent(to);
      return status === 'halted' ? refuse('not_found', 'The agent has been halted.') : { description };
    };
    // guard: description-needs-a-grant
    return authorized(call, { need, uses: 0, skipProof: true }, describe);
  },

  async a2aSend(call, { waitSeconds, contextId, ...message }) {
    const [receipt, need] = await sendOne(call, { ...message, ttlSeconds: LIMITS.messageSeconds.default });
    const { sessionId, messageId, grantId } = receipt;
    return about(call, { ...need, sessionId, messageId, grantId }, async (call) => {
      try {
        const task = await readTask(call, { sessionId, messageId, waitSeconds });
        return { ...task, more: { ...task.more, ...receipt } };
      } catch (thrown) {
        // The message was accepted, so a wait that breaks off must not look like a send that failed.
        if (!isUnavailable(thrown) || receipt.duplicate) throw afterAcceptance(thrown, receipt);
        const submitted = { state: 'queued', reason: null, reply: null, more: receipt } as const;
        return { ...submitted, sessionId, messageId, contextId, updatedAt: timeText(Date.now()) };
      }
    });
  },

  a2aGet(call, task) {
    const { sessionId, messageId, leaves } = task;
    const waitSeconds = leaves ? LIMITS.waitSeconds.most : 0;
    return aboutTask(call, task, (call) => readTask(call, { sessionId, messageId, leaves, waitSeconds }));
  },

  a2aCancel: (call, input) =>
    aboutTask(call, input, async (call) => {
      const { sessionId, messageId } = input;
      const before = await readTask(call, { sessionId, messageId, waitSeconds: 0 }, true);
      // The end of its session has cancelled it already.
      if (before.state === 'revoked' && !isRecalled(before)) return before;
      const { delivery, ...outcome } = await recallMessage(call, { sessionId, messageId });
      const { state, reason, finishedAt } = delivery;
      const more = { ...before.more, ...outcome };
      return { ...before, state, reason, updatedAt: finishedAt ?? before.updatedAt, more };
    }),

  async a2aList(call, { to, contextId, states, since = '', withReplies, limit, after }) {
    const matching = (await recentTasks(call, to)).filter(
      (task) =>
        task.contextId === (contextId ?? task.contextId) &&
        (states?.includes(task.state) ?? true) &&
        task.updatedAt >= since,
    );
    const rest = after ? matching.filter((task) => rank(task) < rank(after)) : matching;
    const items: A2aTask[] = [];
    let chars = 0;
    for (const task of rest.slice(0, limit)) {
      const { sessionId, messageId, state, reply } = task;
      // What a recipient wrote is handed over only as it is for one task, under the same checks and record.
      const hasMore = state === 'failed' || state === 'revoked' || (withReplies && reply);
      const item = hasMore
        ? await readTask(call, { sessionId, messageId, waitSeconds: 0 }, !withReplies)
        : task;
      items.push(item);
      if ((chars += JSON.stringify(item).length) > LIMITS.receiveBytes) break;
    }
    const last = rest.length > items.length ? rest[items.length - 1] : undefined;
    const next = last && { updatedAt: last.updatedAt, sessionId: last.sessionId, messageId: last.messageId };
    return { items, total: matching.length, next: next ?? null };
  },
};

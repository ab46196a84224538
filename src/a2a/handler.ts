import {
  AgentCard,
  type ListTasksRequest,
  type ListTasksResponse,
  Message,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
  TaskState,
} from '@a2a-js/sdk';
import type { A2aTask } from '../contract/a2a.ts';
import { LIMITS } from '../contract/limits.ts';
import { fieldRefusal } from '../contract/operation.ts';
import type { Input, Output } from '../contract/operations.ts';
import { refusal, type RefusalCode } from '../contract/refusals.ts';
import { type Incoming, perform } from '../kernel/perform.ts';
import { isFinal } from '../transport/delivery.ts';
import type { Address } from './address.ts';
import { cardOf } from './card.ts';
import { type Reason, reject, Rejected } from './errors.ts';
import { NO_PUSH } from './requests.ts';
import { deliveryOf, deliveryStatesOf, stateOf, toTask } from './tasks.ts';

type Name = 'a2aDescribe' | 'a2aSend' | 'a2aGet' | 'a2aCancel' | 'a2aList';
type Reasons = Partial<Record<RefusalCode, Reason>>;

/** An id that could name no delivery is as unknown as any other. */
const OF_TASK: Reasons = {
  not_found: 'TASK_NOT_FOUND',
  invalid_request: 'TASK_NOT_FOUND',
  conflict: 'TASK_NOT_CANCELABLE',
};

const ONE_MESSAGE = fieldRefusal(
  'message.taskId',
  'a task is one message, so send another in the same context',
);
const FINISHED = refusal('conflict', 'The task has finished, so there is nothing to subscribe to.');

/** The methods of A2A for one request, each as an operation of the kernel. They throw `Rejected`. */
export class Handler {
  readonly #incoming: Incoming;
  readonly #address: Address;

  constructor(incoming: Incoming, address: Address) {
    this.#incoming = incoming;
    this.#address = address;
  }

  async describe(): Promise<AgentCard> {
    const { description } = await this.#perform('a2aDescribe', {});
    return AgentCard.fromJSON(cardOf(this.#address, description || undefined));
  }

  async send(request: SendMessageRequest): Promise<Task> {
    const waitSeconds = request.configuration?.returnImmediately ? 0 : LIMITS.waitSeconds.most;
    return toTask(await this.#send(request, waitSeconds));
  }

  async *stream(request: SendMessageRequest): AsyncGenerator<StreamResponse, void> {
    yield* this.#follow(await this.#send(request, 0));
  }

  async *subscribe(id: string): AsyncGenerator<StreamResponse, void> {
    const task = await this.#perform('a2aGet', deliveryOf(id), OF_TASK);
    if (isFinal(task.state)) reject('UNSUPPORTED_OPERATION', FINISHED);
    yield* this.#follow(task);
  }

  async get(id: string): Promise<Task> {
    return toTask(await this.#perform('a2aGet', deliveryOf(id), OF_TASK));
  }

  async cancel(id: string): Promise<Task> {
    return toTask(await this.#perform('a2aCancel', deliveryOf(id), OF_TASK));
  }

  async list(request: ListTasksRequest): Promise<ListTasksResponse> {
    const { contextId, status, pageToken, pageSize = LIMITS.a2aList.page.default } = request;
    const { items, total, next } = await this.#perform('a2aList', {
      contextId: contextId || undefined,
      states: status > TaskState.TASK_STATE_UNSPECIFIED ? deliveryStatesOf(status) : undefined,
      since: request.statusTimestampAfter,
      withReplies: request.includeArtifacts ?? false,
      limit: pageSize,
      after: pageToken ? readPageToken(pageToken) : undefined,
    });
    const nextPageToken = next ? `${next.updatedAt}/${next.sessionId}:${next.messageId}` : '';
    return { tasks: items.map(toTask), nextPageToken, pageSize, totalSize: total };
  }

  async #send({ message, configuration }: SendMessageRequest, waitSeconds: number): Promise<A2aTask> {
    if (configuration?.taskPushNotificationConfig) reject('PUSH_NOTIFICATION_NOT_SUPPORTED', NO_PUSH);
    const { messageId: id, taskId, contextId: given } = message as Message;
    if (taskId) {
      await this.#perform('a2aGet', deliveryOf(taskId), OF_TASK);
      reject('UNSUPPORTED_OPERATION', ONE_MESSAGE);
    }
    // A new context is named after its first message, so that sending that again gives the same payload.
    const contextId = given || id;
    const payload = Message.toJSON({ ...(message as Message), contextId });
    return this.#perform('a2aSend', { id, contextId, payload, waitSeconds });
  }

  /** The task, and then each change until its end. Each wait is a request of its own, and ends at the last gate. */
  async *#follow(first: A2aTask): AsyncGenerator<StreamResponse, void> {
    const { sessionId, messageId } = first;
    yield { payload: { $case: 'task', value: toTask(first) } };
    for (let shown = first; !isFinal(shown.state) && !this.#incoming.signal?.aborted;) {
      const task = await this.#perform('a2aGet', { sessionId, messageId, leaves: shown.state }, OF_TASK);
      const { id: taskId, contextId, status, artifacts } = toTask(task);
      const about = { taskId, contextId, metadata: undefined };
      for (const artifact of artifacts)
        yield {
          payload: { $case: 'artifactUpdate', value: { ...about, artifact, append: false, lastChunk: true } },
        };
      if (stateOf(task.state) !== stateOf(shown.state))
        yield { payload: { $case: 'statusUpdate', value: { ...about, status } } };
      shown = task;
    }
  }

  async #perform<N extends Name>(
    name: N,
    input: Omit<Input<N>, 'to'>,
    reasons: Reasons = {},
  ): Promise<Output<N>> {
    const result = await perform(name, this.#incoming, () => ({ ...input, to: this.#address.agent }));
    if (result.ok) return result.value;
    throw new Rejected({ ...result, recorded: true }, reasons[result.error.code]);
  }
}

function readPageToken(token: string): Input<'a2aList'>['after'] {
  const [, updatedAt, taskId] = /^([\d:.TZ-]{24})\/(ses_\w+:.+)$/s.exec(token) ?? [];
  if (updatedAt && taskId) return { updatedAt, ...deliveryOf(taskId) };
  return reject('INVALID_PARAMS', fieldRefusal('pageToken', 'is not the nextPageToken of an earlier page'));
}

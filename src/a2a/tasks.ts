// A delivery as A2A shows it.
import { Artifact, Message, type Part, type Task, TaskState, type TaskStatus } from '@a2a-js/sdk';
import type { A2aTask } from '../contract/a2a.ts';
import { DeliveryState } from '../contract/messages.ts';
import { Artifact as ArtifactShape } from './requests.ts';

const ARTIFACT_ID = 'reply';

const STATES: Partial<Record<DeliveryState, TaskState>> = {
  queued: TaskState.TASK_STATE_SUBMITTED,
  runtime_acked: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  revoked: TaskState.TASK_STATE_CANCELED,
};

export const stateOf = (state: DeliveryState): TaskState => STATES[state] ?? TaskState.TASK_STATE_WORKING;

export const deliveryStatesOf = (wanted: TaskState): DeliveryState[] =>
  DeliveryState.options.filter((state) => stateOf(state) === wanted);

/** A task's id names its delivery, so nothing has to be stored to find it. A session's id has no colon. */
const idOf = ({ sessionId, messageId }: A2aTask): string => `${sessionId}:${messageId}`;

export function deliveryOf(taskId: string): Pick<A2aTask, 'sessionId' | 'messageId'> {
  const [sessionId = '', ...rest] = taskId.split(':');
  return { sessionId, messageId: rest.join(':') };
}

function artifactOf(reply: unknown): Artifact {
  const given = ArtifactShape.safeParse(reply).data;
  if (given) return Artifact.fromJSON({ ...given, artifactId: given.artifactId || ARTIFACT_ID });
  const content: Part['content'] =
    typeof reply === 'string' ? { $case: 'text', value: reply } : { $case: 'data', value: reply };
  const part = { content, filename: '', mediaType: '', metadata: undefined };
  return { ...Artifact.fromJSON({ artifactId: ARTIFACT_ID }), parts: [part] };
}

function statusOf(task: A2aTask): TaskStatus {
  const { state, reason, updatedAt, messageId, contextId } = task;
  const about = { messageId: `${messageId}:status`, taskId: idOf(task), contextId, role: 'ROLE_AGENT' };
  const message = reason ? Message.fromJSON({ ...about, parts: [{ text: reason }] }) : undefined;
  return { state: stateOf(state), message, timestamp: updatedAt };
}

export const toTask = (task: A2aTask): Task => ({
  id: idOf(task),
  contextId: task.contextId,
  status: statusOf(task),
  artifacts: task.reply?.payload === undefined ? [] : [artifactOf(task.reply.payload)],
  history: [],
  metadata: { leasehold: { sessionId: task.sessionId, messageId: task.messageId, ...task.more } },
});

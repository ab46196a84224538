import { LIMITS } from '../contract/limits.ts';
import type { Connection } from './connection.ts';
import { TASKS_CAPABILITY } from './requests.ts';
import type { RpcAnswer } from './rpc.ts';
import { type Endpoint, type Gateway, talkTo } from './talk.ts';

export const requestCancel = (connection: Connection, taskId: string): Promise<RpcAnswer> =>
  connection.request('tasks/cancel', { taskId }, { capabilities: TASKS_CAPABILITY });

/** Refuses unless the upstream answers. Any answer will do, since stopping is never promised. */
export async function cancelTask(env: Gateway, upstream: Endpoint, taskId: string): Promise<void> {
  await talkTo(env, upstream, { seconds: LIMITS.upstreamSeconds.list }, (connection) =>
    requestCancel(connection, taskId),
  );
}

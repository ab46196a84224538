import { LIMITS } from '../contract/limits.ts';
import { TASKS_CAPABILITY } from './requests.ts';
import { type Endpoint, type Gateway, talkTo } from './talk.ts';

/** Refuses unless the upstream answers. Any answer will do, since stopping is never promised. */
export async function cancelTask(env: Gateway, upstream: Endpoint, taskId: string): Promise<void> {
  await talkTo(env, upstream, { seconds: LIMITS.upstreamSeconds.list }, (connection) =>
    connection.request('tasks/cancel', { taskId }, { capabilities: TASKS_CAPABILITY }),
  );
}

import { LIMITS } from '../../../src/contract/limits.ts';
import { type Gateway, talkTo } from '../../../src/upstream/connection.ts';
import { TASKS_CAPABILITY } from '../../../src/upstream/requests.ts';
import type { Objects } from '../../objects.ts';

/** An order to an upstream to stop a task that Leasehold has ended. */
export interface Cancellation {
  upstream: string;
  upstreamId: string;
  taskId: string;
  /** An upstream that has not answered by then is left alone. */
  untilMs: number;
}

/** Throws unless the upstream answers. Any answer will do, since stopping is never promised. */
export async function cancelUpstream(
  env: Gateway,
  objects: Objects,
  { upstream: name, upstreamId, taskId, untilMs }: Cancellation,
): Promise<void> {
  if (Date.now() > untilMs) return;
  const [upstream] = await objects.authority.readUpstreams(name);
  if (upstream?.id !== upstreamId) return;
  await talkTo(env, upstream, { seconds: LIMITS.upstreamSeconds.list }, (connection) =>
    connection.request('tasks/cancel', { taskId }, { capabilities: TASKS_CAPABILITY }),
  );
}

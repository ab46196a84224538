import { cancelTask } from '../../../src/upstream/cancel.ts';
import type { Gateway } from '../../../src/upstream/talk.ts';
import type { Objects } from '../../objects.ts';

/** An order to an upstream to stop a task that Leasehold has ended. */
export interface Cancellation {
  upstream: string;
  upstreamId: string;
  taskId: string;
  /** An upstream that has not answered by then is left alone. */
  untilMs: number;
}

/** An upstream that has been removed, or moved to another URL, hears nothing more. */
export async function cancelUpstream(
  env: Gateway,
  objects: Objects,
  { upstream: name, upstreamId, taskId, untilMs }: Cancellation,
): Promise<void> {
  if (Date.now() > untilMs) return;
  const [upstream] = await objects.authority.readUpstreams(name);
  if (upstream?.id === upstreamId) await cancelTask(env, upstream, taskId);
}

import { LIMITS } from '../../src/contract/limits.ts';
import { cancelTask } from '../../src/upstream/cancel.ts';
import type { Env } from '../env.ts';
import type { Objects } from '../objects.ts';
import type { HoldRelease } from './protocol.ts';

/** An order to an upstream to stop a task that Leasehold has ended. It is owed for a day. */
interface Cancellation {
  upstream: string;
  upstreamId: string;
  taskId: string;
  untilMs: number;
}

export type Effect = Cancellation | HoldRelease;

export const CANCEL_FOR_MS = LIMITS.owedCancelSeconds * 1000;

export async function deliverEffect(env: Env, { authority }: Objects, effect: Effect): Promise<void> {
  if ('holdId' in effect) return authority.release(effect.holdId, effect.uses);
  const upstream = await authority.findEndpoint(effect.upstreamId, effect.untilMs - CANCEL_FOR_MS);
  if (upstream) await cancelTask(env, upstream, effect.taskId);
}

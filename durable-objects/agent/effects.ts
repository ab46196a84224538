import { LIMITS } from '../../src/contract/limits.ts';
import { type Stoppable, tellToStop } from '../../src/upstream/cancel.ts';
import type { CallerClaims } from '../../src/upstream/identify.ts';
import type { Objects } from '../objects.ts';
import type { HoldRelease } from './protocol.ts';

/** An order to an upstream to stop something. It is owed for a day. */
type Cancellation = Stoppable & {
  upstream?: string;
  upstreamId: string;
  caller?: Partial<CallerClaims>;
  /** A removed upstream hears only what was owed by then. The default is a day before `untilMs`. */
  owedMs?: number;
  untilMs: number;
};

export type Effect = Cancellation | HoldRelease;

export const CANCEL_FOR_MS = LIMITS.owedCancelSeconds * 1000;

/** Says whether an upstream has answered. */
export async function deliverEffect(objects: Objects, agent: string, effect: Effect): Promise<boolean> {
  if ('holdId' in effect) return objects.authority.release(effect.holdId, effect.uses).then(() => false);
  const { upstreamId, untilMs, owedMs = untilMs - CANCEL_FOR_MS } = effect;
  const upstream = await objects.authority.findEndpoint(upstreamId, owedMs);
  const caller = { workspaceId: objects.workspace, agent, traceId: null, grantId: null, ...effect.caller };
  if (upstream) await tellToStop(objects.gateway, upstream, caller, effect);
  return upstream !== null;
}

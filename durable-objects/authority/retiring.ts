// The end of an upstream's login. Its tokens are revoked last of all, since the cancels that are still owed need them.
import { millis } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { asFailure, refuse } from '../../src/contract/refusals.ts';
import type { Protected } from '../../src/upstream/login/bearer.ts';
import { CALLS_AT_ONCE, type Objects } from '../objects.ts';

export interface Retirement {
  type: 'login';
  upstream: Protected;
  upstreamId: string;
  /** Those that may still have something to tell the server. */
  agents: string[];
  /** Whether its tasks are being cancelled. */
  cancel: boolean;
  /** By then, every cancel that was owed has been given up. */
  waitsUntilMs: number;
}

const OWED_MS = millis(LIMITS.owedCancelSeconds);
/** Between these, it waits half as long again as it has waited so far. */
const ASK_AGAIN_MS = { least: 250, most: 300_000 };

/** Takes one step. Answers what is left to do and when, or nothing once the login is gone. */
export async function retire(
  objects: Objects,
  retirement: Retirement,
): Promise<[left: Retirement, dueMs: number] | undefined> {
  const { upstream, upstreamId, agents, cancel, waitsUntilMs } = retirement;
  const asked = Date.now() < waitsUntilMs ? agents.slice(0, CALLS_AT_ONCE) : [];
  const owes = await Promise.all(asked.map((agent) => objects.agent(agent).findOwed(upstreamId, cancel)));
  const [owing, unasked] = [asked.filter((_, index) => owes[index]), agents.slice(CALLS_AT_ONCE)];
  const left = { ...retirement, agents: [...owing, ...unasked] };
  const { least, most } = ASK_AGAIN_MS;
  const pauseMs = Math.min(Math.max(Math.ceil((Date.now() - waitsUntilMs + OWED_MS) / 2), least), most);
  // guard: tokens-are-revoked-last
  if (owing.length > 0) return [left, Date.now() + pauseMs];
  if (asked.length > 0 && unasked.length > 0) return [left, Date.now()];

  const login = objects.login(upstream.login.id);
  await login.revoke(upstream).catch((thrown: unknown) => {
    const { error } = asFailure(thrown);
    // An issuer that is down is given as long as an upstream was.
    if (error.retryable && Date.now() < waitsUntilMs + OWED_MS) throw thrown;
  });
  return (await login.deleteForGood()) ? undefined : refuse('unavailable', 'The login is still busy.');
}

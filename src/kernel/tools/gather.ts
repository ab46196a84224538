// Asks several upstreams for a list, so that none of them costs the others.
import { waitUntil } from 'cloudflare:workers';
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { millis } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import { asFailure, ok, type Refusal, refuse, type Result } from '../../contract/refusals.ts';
import { causeOf, diagnose } from '../../upstream/failures.ts';
import { waitAtMost } from '../../upstream/waiting.ts';

/** A request has six connections, and one is left for a probe's second. */
const AT_ONCE = 5;
/** All that an upstream that is known to be down may add to a list. It is asked on, behind the answer. */
const PATIENCE_MS = 50;
const DOWN_FOR_MS = { hanging: millis(LIMITS.lastListSeconds), otherwise: 60_000 };

export interface Source<List> {
  ask: (upstream: StoredUpstream, seconds: number) => Promise<List>;
  /** What stands in while the upstream is unreachable. */
  lastGood?: (upstream: StoredUpstream) => Promise<List | undefined>;
}

/** Alone, and with nothing to stand in for it, an upstream that fails quickly may as well be waited for. */
function isDown({ failing, lists = [] }: StoredUpstream, isAlone: boolean): boolean {
  if (!failing) return false;
  const hangs = causeOf(failing.error) === 'timeout';
  if (Date.now() - failing.checkedMs > DOWN_FOR_MS[hangs ? 'hanging' : 'otherwise']) return false;
  return hangs || !isAlone || (failing.status === 'unreachable' && lists.length > 0);
}

/** In the order given. An upstream that was asked for `alone` and has no list is an error. */
export async function gather<List>(
  upstreams: StoredUpstream[],
  isAlone: boolean,
  { ask, lastGood }: Source<List>,
): Promise<{ lists: [StoredUpstream, List][]; unavailable: Refusal[] }> {
  const { list: patient, listAmongOthers } = LIMITS.upstreamSeconds;
  const answers = new Map<StoredUpstream, Result<List> | undefined>();
  const down = upstreams.filter((each) => isDown(each, isAlone));
  const queue = upstreams.filter((each) => !down.includes(each)).values();
  const work = async (): Promise<void> => {
    for (const upstream of queue)
      answers.set(upstream, await ask(upstream, isAlone ? patient : listAmongOthers).then(ok, asFailure));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  const longestUnasked = down
    .sort((a, b) => (a.failing?.checkedMs ?? 0) - (b.failing?.checkedMs ?? 0))
    .slice(0, AT_ONCE);
  const retries = Promise.all(
    longestUnasked.map(async (each) => answers.set(each, await ask(each, patient).then(ok, asFailure))),
  );
  waitUntil(retries);
  // guard: failing-upstream-slows-one-list
  await waitAtMost(PATIENCE_MS, retries);

  const gathered = { lists: [] as [StoredUpstream, List][], unavailable: [] as Refusal[] };
  for (const upstream of upstreams) {
    const answer = answers.get(upstream);
    const error = answer ? (answer.ok ? undefined : answer.error) : upstream.failing?.error;
    if (error) gathered.unavailable.push(error);
    const isUnreachable = error && causeOf(error) && diagnose(error).status === 'unreachable';
    const list = answer?.ok ? answer.value : isUnreachable && (await lastGood?.(upstream));
    if (list) gathered.lists.push([upstream, list]);
    else if (error && isAlone) refuse(error);
  }
  return gathered;
}

import { authorize } from '../authority/snapshot.ts';
import type { Capability, Need } from '../contract/capabilities.ts';
import { filesResource } from '../contract/files.ts';
import { LIMITS } from '../contract/limits.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { outermostFirst, pathsDownTo, type Root, subtree } from '../search/roots.ts';
import { confirmLive, obtainPermit, type Permit } from './authorize.ts';
import { about, type Call, isTurn } from './call.ts';
import { reachOf } from './reach.ts';

type Browse = 'list' | 'search';

/** No path has this segment, so only a capability on all that is in a folder covers it there. */
const ANYTHING = '.';

/** The permits of one call, by grant: however many roots a grant opens, it pays one use. */
type Permits = Map<string, Permit>;

/** Null where authority says no. What could not be decided is never taken for a no. */
function unlessDenied(thrown: unknown): null {
  if (asFailure(thrown).error.kind === 'authority') return null;
  throw thrown;
}

async function permit(call: Call<'turn'>, permits: Permits, action: Browse, root: Root): Promise<Root> {
  const resource = filesResource(root.path) + (root.scope === 'descendants' ? `/${ANYTHING}` : '');
  const need: Need = { resource, action };
  const { snapshot, purpose } = call.caller;
  const verdict = authorize(snapshot, { need, purpose, nowMs: Date.now() });
  const paid = verdict.kind === 'confirm' ? verdict.grantIds.filter((id) => permits.has(id)) : [];
  return about(call, { resource: filesResource(root.path), action }, async (call) => {
    if (paid.length > 0 && (await confirmLive(call, paid, { need, uses: 0 }).catch(unlessDenied)))
      return root;
    const obtained = await obtainPermit(call, { need, skipProof: true });
    permits.set(obtained.grantId, obtained);
    return root;
  });
}

const rootsIn = (capabilities: Capability[], action: Browse): Root[] =>
  capabilities
    .filter(({ resource }) => `${resource}/`.startsWith('files/'))
    .filter(({ actions }) => actions.includes(action) || actions.includes('*'))
    .map(({ resource, scope }) => ({ path: resource.slice('files/'.length), scope }));

/** Those that `allow` lets through, without any that lies inside another. */
async function outermost(
  wanted: Root[],
  allow: (root: Root) => Promise<Root | null> | Root,
): Promise<Root[]> {
  const roots = new Map<string, Root>();
  const isSubtree = (path: string): boolean => roots.get(path)?.scope === 'descendants';
  for (const root of wanted.toSorted(outermostFirst)) {
    if (roots.has(root.path) || pathsDownTo(root.path).some(isSubtree)) continue;
    const allowed = await allow(root);
    if (allowed) roots.set(allowed.path, allowed);
  }
  return [...roots.values()];
}

/** One refused root refuses the call. Under an `exact` capability, a root is the file at that path alone. */
const namedRoots = (call: Call<'turn'>, permits: Permits, action: Browse, paths: string[]): Promise<Root[]> =>
  outermost(
    paths.map(subtree),
    async (root) =>
      (await permit(call, permits, action, root).catch(unlessDenied)) ??
      permit(call, permits, action, { ...root, scope: 'exact' }),
  );

/** Reach is only advice, so each of its roots is authorized too. One that has just been lost is left out. */
async function reachedRoots(call: Call<'turn'>, permits: Permits, action: Browse): Promise<Root[]> {
  const reached = rootsIn(await reachOf(call.objects, call.caller), action);
  if (reached.length > LIMITS.reachedRoots)
    refuse(
      'limit_reached',
      `The turn reaches more than ${LIMITS.reachedRoots} roots. Name the ones to ${action}.`,
    );
  const roots = await outermost(reached, (root) => permit(call, permits, action, root).catch(unlessDenied));
  if (roots.length > 0) return roots;
  // With nothing in reach, asking for what the agent last held gets a refusal that says what became of it.
  const held = call.caller.snapshot.grants.flatMap(({ issued }) => rootsIn(issued.capabilities, action));
  return namedRoots(call, permits, action, [held.at(-1)?.path ?? '']);
}

/** Authorizes each root of a list or a search, and acts inside them. With none named, they are the caller's reach. */
export async function withRoots<T>(
  call: Call<'owner' | 'turn'>,
  action: Browse,
  named: string[] | undefined,
  act: (call: Call<'owner' | 'turn'>, roots: Root[]) => Promise<T>,
): Promise<T> {
  const permits: Permits = new Map();
  const find = (): Promise<Root[]> => {
    if (!isTurn(call)) return outermost((named ?? ['']).map(subtree), (root) => root);
    return named ? namedRoots(call, permits, action, named) : reachedRoots(call, permits, action);
  };
  let isActing = false;
  try {
    const roots = await find();
    const [only] = roots.length === 1 ? roots : [];
    const [grantId] = permits.size === 1 ? permits.keys() : [];
    isActing = true;
    return await about(call, { resource: filesResource(only?.path ?? ''), action, grantId }, (call) =>
      act(call, roots),
    );
  } catch (thrown) {
    // Only an unknown outcome stays charged.
    if (!isActing || asFailure(thrown).error.kind !== 'unavailable')
      await Promise.all(Array.from(permits.values(), (each) => each.release()));
    throw thrown;
  }
}

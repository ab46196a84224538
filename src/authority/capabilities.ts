import {
  type Capability,
  type Need,
  upstreamCapabilities,
  type UpstreamTree,
} from '../contract/capabilities.ts';

type Place = Pick<Capability, 'resource' | 'scope'>;

/** Paths match by whole segments: `Team/Fin` is not above `Team/Finance`. */
const reaches = ({ resource, scope }: Place, path: string): boolean =>
  path === resource ||
  (scope === 'descendants' && path[resource.length] === '/' && path.startsWith(resource));

const encloses = (outer: Place, inner: Place): boolean =>
  reaches(outer, inner.resource) && (outer.scope === 'descendants' || inner.scope === 'exact');

// guard: actions-must-match
const permits = ({ actions }: Capability, action: Capability['actions'][number]): boolean =>
  actions.includes(action) || actions.includes('*');

/** Whether one of the capabilities, by itself, covers the request. */
export const covers = (capabilities: readonly Capability[], { resource, action }: Need): boolean =>
  capabilities.some((capability) => permits(capability, action) && reaches(capability, resource));

/** Whether everything that `inner` covers, `outer` covers too. */
export const contains = (outer: readonly Capability[], inner: readonly Capability[]): boolean =>
  inner.every((small) =>
    small.actions.every((action) => outer.some((large) => permits(large, action) && encloses(large, small))),
  );

/** Exactly what both cover. Null stands for everything, as a ceiling that is not set does. */
export function intersect(these: readonly Capability[], those: readonly Capability[] | null): Capability[] {
  if (those === null) return merge(these);
  return merge(
    these.flatMap((one) =>
      those.flatMap((other) => {
        // Two places in a tree are nested or apart, so what they share is the inner one.
        const place = encloses(one, other) ? other : encloses(other, one) ? one : undefined;
        const actions = [
          ...one.actions.filter((each) => permits(other, each)),
          ...other.actions.filter((each) => permits(one, each)),
        ];
        return place && actions.length > 0 ? [{ ...place, actions }] : [];
      }),
    ),
  );
}

/** Whether anything of these trees of an upstream is covered. */
export const reachesUpstream = (
  capabilities: readonly Capability[],
  name: string,
  trees?: UpstreamTree[],
): boolean => intersect(capabilities, upstreamCapabilities(name, trees)).length > 0;

/** One entry for each resource and scope, sorted. */
export function merge(capabilities: readonly Capability[]): Capability[] {
  const merged = new Map<string, Capability>();
  for (const { resource, actions: more, scope } of capabilities) {
    const key = `${resource}\0${scope}`;
    const actions = new Set([...(merged.get(key)?.actions ?? []), ...more]);
    merged.set(key, { resource, actions: actions.has('*') ? ['*'] : [...actions].sort(), scope });
  }
  return [...merged].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, capability]) => capability);
}

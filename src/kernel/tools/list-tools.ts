import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { covers, intersect } from '../../authority/capabilities.ts';
import type { Capability } from '../../contract/capabilities.ts';
import type { ToolList } from '../../contract/mcp.ts';
import { asFailure } from '../../contract/refusals.ts';
import { fetchCatalog } from '../../upstream/catalog.ts';
import { toolResource } from '../../upstream/names.ts';
import type { Call, Handler } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import { remember } from '../flow.ts';
import { lastGate } from '../last-gate.ts';
import { reachOf } from '../reach.ts';

/** Whether some tool of this upstream could be called. */
export const reaches = (reach: Capability[], upstream: string): boolean =>
  intersect(reach, [{ resource: `tools/${upstream}`, actions: ['call'], scope: 'descendants' }]).length > 0;

/** The upstream tools within a turn's reach, in order of name. An upstream that does not answer is left out. */
export const listTools: Handler<'listTools'> = async (call, { only }) => {
  const reach = await reachOf(call.objects, call.caller);
  const all = reach.some(({ resource }) => resource.startsWith('tools'))
    ? await orUnresolved('authority_unresolved', live(call.objects).authority.readUpstreams(only))
    : [];
  const reached = all.filter(({ name }) => reaches(reach, name));
  const listings = await Promise.all(reached.map((upstream) => listingOf(call, reach, upstream)));
  // guard: list-passes-the-last-gate
  if (reached.length > 0) await lastGate(call);
  return {
    reach,
    receives: call.caller.bare,
    upstreams: listings.filter((listing) => listing !== undefined),
  };
};

async function listingOf(
  call: Call<'turn'>,
  reach: Capability[],
  upstream: StoredUpstream,
): Promise<ToolList['upstreams'][number] | undefined> {
  const catalog = await fetchCatalog(call.env, upstream).catch((thrown: unknown) => void asFailure(thrown));
  if (!catalog) return undefined;
  // guard: only-callable-tools-are-listed
  const tools = catalog.tools.filter(({ name }) =>
    covers(reach, { resource: toolResource(upstream.name, name), action: 'call' }),
  );
  // A description is as good a place for an injected order as a result is.
  if (upstream.trust === 'untrusted') await remember(call, tools);
  return { name: upstream.name, hasTasks: catalog.hasTasks, tools };
}

import type { Tool } from '@modelcontextprotocol/server';
import type { StoredUpstream } from '../../../durable-objects/authority/upstreams.ts';
import { covers, intersect } from '../../authority/capabilities.ts';
import type { Capability } from '../../contract/capabilities.ts';
import { asFailure } from '../../contract/refusals.ts';
import { fetchCatalog } from '../../upstream/catalog.ts';
import { toolResource } from '../../upstream/names.ts';
import { live } from '../admit.ts';
import type { Call } from '../call.ts';
import { remember } from '../flow.ts';
import { orUnresolved } from '../unresolved.ts';

export interface Listing {
  upstream: string;
  hasTasks: boolean;
  tools: Tool[];
}

/** Whether some tool of this upstream could be called. */
export const reaches = (reach: Capability[], upstream: string): boolean =>
  intersect(reach, [{ resource: `tools/${upstream}`, actions: ['call'], scope: 'descendants' }]).length > 0;

/** The upstream tools within a turn's reach, in order of name. An upstream that does not answer is left out. */
export async function listUpstreamTools(
  call: Call<'turn'>,
  reach: Capability[],
  only?: string,
): Promise<Listing[]> {
  if (!reach.some(({ resource }) => resource.startsWith('tools'))) return [];
  const upstreams = await orUnresolved(
    'authority_unresolved',
    live(call.objects).authority.readUpstreams(only),
  );
  const listings = await Promise.all(
    upstreams.filter(({ name }) => reaches(reach, name)).map((upstream) => listingOf(call, reach, upstream)),
  );
  return listings.filter((listing) => listing !== undefined);
}

async function listingOf(
  call: Call<'turn'>,
  reach: Capability[],
  upstream: StoredUpstream,
): Promise<Listing | undefined> {
  const catalog = await fetchCatalog(call.env, upstream).catch((thrown: unknown) => void asFailure(thrown));
  if (!catalog) return undefined;
  // guard: only-callable-tools-are-listed
  const tools = catalog.tools.filter(({ name }) =>
    covers(reach, { resource: toolResource(upstream.name, name), action: 'call' }),
  );
  // A description is as good a place for an injected order as a result is.
  if (upstream.trust === 'untrusted') await remember(call, tools);
  return { upstream: upstream.name, hasTasks: catalog.hasTasks, tools };
}

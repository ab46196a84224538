import {
  type NewUpstream,
  type Pinnable,
  settingsOf,
  upstreamView,
} from '../../../durable-objects/authority/protocol.ts';
import { LIMITS } from '../../contract/limits.ts';
import { refuseField } from '../../contract/operation.ts';
import { asFailure } from '../../contract/refusals.ts';
import type { upstreamOperations } from '../../contract/upstreams.ts';
import { mintId } from '../../crypto/ids.ts';
import { sealHeaders } from '../../crypto/sealed-headers.ts';
import { flawInAddress } from '../../upstream/address.ts';
import { about, by, type Call, type Handlers } from '../call.ts';
import { readList, readTools } from './catalog.ts';
import { requireUpstream } from './find-upstream.ts';
import { offerHandlers, refuseUnlisted } from './offers.ts';
import { pinnablesOf } from './pins.ts';

/** What turning the pin on accepts. */
async function offeredNow(call: Call<'owner'>, upstream: NewUpstream): Promise<Pinnable[]> {
  const [before] = await call.objects.authority.readUpstreams(upstream.name);
  // guard: later-put-lists-nothing
  if (before?.pin) return [];
  const candidate = {
    ...upstream,
    ...settingsOf(upstream, before && settingsOf(before)),
    createdAt: '',
    updatedAt: '',
  };
  const reading = readList(call, candidate, LIMITS.upstreamSeconds.list, readTools);
  return pinnablesOf(
    (await reading.catch((thrown: unknown) => refuseUnlisted(asFailure(thrown).error))).list,
  );
}

export const upstreamHandlers: Handlers<typeof upstreamOperations> = {
  ...offerHandlers,

  async putUpstream(call, { headers, ...settings }) {
    const flaw = flawInAddress(settings.url, call.env);
    if (flaw) refuseField('url', flaw);
    const url = new URL(settings.url).href;
    const sealedHeaders = await sealHeaders(call.env, url, headers);
    const upstream = {
      ...settings,
      url,
      id: mintId('upstream'),
      headerNames: Object.keys(headers).sort(),
      sealedHeaders,
    };
    const resource = `tools/${upstream.name}`;
    const offered = upstream.pin ? await about(call, { resource }, () => offeredNow(call, upstream)) : [];
    return call.objects.authority.putUpstream(upstream, by(call), offered);
  },

  async deleteUpstream(call, { name, cancel }) {
    const removal = await call.objects.authority.deleteUpstream(name, by(call), cancel);
    // An authority of the release before this one tells no agent.
    return typeof removal === 'boolean' ? { name, deleted: removal, complete: true, calls: 0 } : removal;
  },

  getUpstream: async (call, { name }) => upstreamView(await requireUpstream(call, name)),

  listUpstreams: ({ objects }, query) => objects.authority.listUpstreams(query),
};

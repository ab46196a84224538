import { type StoredUpstream, upstreamView } from '../../../durable-objects/authority/protocol.ts';
import { refuseField } from '../../contract/operation.ts';
import { refuse } from '../../contract/refusals.ts';
import type { upstreamOperations } from '../../contract/tools.ts';
import { mintId } from '../../crypto/ids.ts';
import { sealHeaders } from '../../crypto/sealed-headers.ts';
import type { Origin } from '../../tasks/job.ts';
import { flawInAddress } from '../../upstream/address.ts';
import { by, type Call, type Handlers } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';

export const findUpstream = async ({ objects }: Call, name: string): Promise<StoredUpstream | undefined> =>
  (await orUnresolved('authority_unresolved', live(objects).authority.readUpstreams(name)))[0];

/** A call never follows its upstream's name to another server. */
export const requireSame = (upstream: StoredUpstream | undefined, began: Origin): StoredUpstream =>
  upstream?.id === began.upstreamId
    ? upstream
    : refuse(
        'not_found',
        `The upstream ${began.upstream} has been removed, or moved to another URL, since this call began.`,
      );

export const upstreamHandlers: Handlers<typeof upstreamOperations> = {
  async putUpstream(call, { headers, ...settings }) {
    const flaw = flawInAddress(settings.url, call.env);
    if (flaw) refuseField('url', flaw);
    const url = new URL(settings.url).href;
    const sealedHeaders = await sealHeaders(call.env, url, headers);
    return call.objects.authority.putUpstream(
      { ...settings, url, id: mintId('upstream'), headerNames: Object.keys(headers).sort(), sealedHeaders },
      by(call),
    );
  },

  /** Every exchange reads its upstream anew, so the one commit is the whole of it. */
  deleteUpstream: async (call, { name }) => ({
    name,
    deleted: await call.objects.authority.deleteUpstream(name, by(call)),
    complete: true,
  }),

  async getUpstream({ objects }, { name }) {
    const [upstream] = await objects.authority.readUpstreams(name);
    return upstreamView(upstream ?? refuse('not_found', `There is no upstream ${name}.`));
  },

  listUpstreams: ({ objects }, query) => objects.authority.listUpstreams(query),
};

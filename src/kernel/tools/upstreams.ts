import { type StoredUpstream, upstreamView } from '../../../durable-objects/authority/upstreams.ts';
import { refuseField } from '../../contract/operation.ts';
import { refuse } from '../../contract/refusals.ts';
import { mintId } from '../../crypto/ids.ts';
import { sealHeaders } from '../../crypto/sealed-headers.ts';
import { flawInAddress } from '../../upstream/address.ts';
import { live } from '../admit.ts';
import { by, type Call, type Handler } from '../call.ts';
import { orUnresolved } from '../unresolved.ts';

export const findUpstream = async ({ objects }: Call, name: string): Promise<StoredUpstream | undefined> =>
  (await orUnresolved('authority_unresolved', live(objects).authority.readUpstreams(name)))[0];

export const putUpstream: Handler<'putUpstream'> = async (call, { headers, ...settings }) => {
  const flaw = flawInAddress(settings.url, call.env);
  if (flaw) refuseField('url', flaw);
  const url = new URL(settings.url).href;
  const sealedHeaders = await sealHeaders(call.env, url, headers);
  return call.objects.authority.putUpstream(
    { ...settings, url, id: mintId('upstream'), headerNames: Object.keys(headers).sort(), sealedHeaders },
    by(call),
  );
};

/** Every exchange reads its upstream anew, so the one commit is the whole of it. */
export const deleteUpstream: Handler<'deleteUpstream'> = async (call, { name }) => ({
  name,
  deleted: await call.objects.authority.deleteUpstream(name, by(call)),
  complete: true,
});

export const getUpstream: Handler<'getUpstream'> = async ({ objects }, { name }) => {
  const [upstream] = await objects.authority.readUpstreams(name);
  return upstreamView(upstream ?? refuse('not_found', `There is no upstream ${name}.`));
};

export const listUpstreams: Handler<'listUpstreams'> = ({ objects }, query) =>
  objects.authority.listUpstreams(query);

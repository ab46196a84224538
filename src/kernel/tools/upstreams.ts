import {
  type NewUpstream,
  type Pinnable,
  settingsOf,
  upstreamView,
} from '../../../durable-objects/authority/protocol.ts';
import { LIMITS } from '../../contract/limits.ts';
import { refuseField } from '../../contract/operation.ts';
import type { Checked } from '../../contract/operations.ts';
import { asFailure } from '../../contract/refusals.ts';
import type { upstreamOperations } from '../../contract/upstreams.ts';
import { mintId } from '../../crypto/ids.ts';
import { sealClientSecret } from '../../crypto/login-secrets.ts';
import { sealHeaders } from '../../crypto/sealed-headers.ts';
import { flawInAddress } from '../../upstream/address.ts';
import { loginAfter } from '../../upstream/login/settings.ts';
import { about, by, type Call, type Handlers } from '../call.ts';
import { fetchCatalog, readList, readTools } from './catalog.ts';
import { requireUpstream } from './find-upstream.ts';
import { offerHandlers, refuseUnlisted } from './offers.ts';
import { pinnablesOf } from './pins.ts';
import { authorizeUpstream } from './sign-in.ts';

type Wanted = Checked<'putUpstream'>;

/** What turning the pin on accepts. Null if the upstream cannot be listed until it has been signed in to. */
async function offeredNow(call: Call<'owner'>, upstream: NewUpstream): Promise<Pinnable[] | null> {
  const [before] = await call.objects.authority.readUpstreams(upstream.name);
  // guard: later-put-lists-nothing
  if (before?.pin) return [];
  const login = loginAfter(before, upstream, '');
  const isSignedIn =
    login?.id === before?.login?.id && (login?.grant !== 'authorization_code' || login.signedInAt);
  if (login && !isSignedIn) return null;
  const candidate = {
    ...upstream,
    ...settingsOf(upstream, before && settingsOf(before)),
    login,
    createdAt: '',
    updatedAt: '',
  };
  const reading = readList(call, candidate, LIMITS.upstreamSeconds.list, readTools);
  return pinnablesOf(
    (await reading.catch((thrown: unknown) => refuseUnlisted(asFailure(thrown).error))).list,
  );
}

async function headersOf(
  { env, objects }: Call,
  { name, url, headers, keepHeaders }: Pick<Wanted, 'name' | 'url' | 'headers' | 'keepHeaders'>,
): Promise<Pick<NewUpstream, 'headerNames' | 'sealedHeaders'>> {
  const headerNames = Object.keys(headers).sort();
  if (keepHeaders && headerNames.length > 0) refuseField('headers', 'must be left out with keepHeaders');
  const [before] = keepHeaders ? await objects.authority.readUpstreams(name) : [];
  if (!before?.headerNames.length)
    return { headerNames, sealedHeaders: await sealHeaders(env, url, headers) };
  // guard: kept-headers-never-move
  if (before.url !== url) refuseField('headers', 'must be given again for a new URL');
  return { headerNames: before.headerNames, sealedHeaders: before.sealedHeaders };
}

async function loginOf({ env }: Call, name: string, oauth: Wanted['oauth']): Promise<NewUpstream['login']> {
  if (!oauth) return oauth;
  const { clientSecret, ...settings } = oauth;
  const secret = clientSecret === undefined ? undefined : await sealClientSecret(env, name, clientSecret);
  return { ...settings, id: mintId('login'), secret };
}

export const upstreamHandlers: Handlers<typeof upstreamOperations> = {
  ...offerHandlers,
  authorizeUpstream,

  async putUpstream(call, { headers, keepHeaders, oauth, ...settings }) {
    const flaw = flawInAddress(settings.url, call.env);
    if (flaw) refuseField('url', flaw);
    const [{ name }, url] = [settings, new URL(settings.url).href];
    const upstream = {
      ...settings,
      ...(await headersOf(call, { name, url, headers, keepHeaders })),
      url,
      id: mintId('upstream'),
      login: await loginOf(call, name, oauth),
    };
    const resource = `tools/${name}`;
    const offered = upstream.pin ? await about(call, { resource }, () => offeredNow(call, upstream)) : [];
    const put = await call.objects.authority.putUpstream(
      { ...upstream, awaitsOffer: !offered },
      by(call),
      offered ?? [],
    );
    if (offered || put.oauth?.grant !== 'client_credentials') return put;
    // A machine's first sign-in need not wait for an agent. If it fails, the answer shows why.
    await fetchCatalog(call, await requireUpstream(call, name)).catch(asFailure);
    return { ...put, ...upstreamView(await requireUpstream(call, name)) };
  },

  async deleteUpstream(call, { name, cancel }) {
    const removal = await call.objects.authority.deleteUpstream(name, by(call), cancel);
    // An authority of the release before this one tells no agent.
    return typeof removal === 'boolean' ? { name, deleted: removal, complete: true, calls: 0 } : removal;
  },

  getUpstream: async (call, { name }) => upstreamView(await requireUpstream(call, name)),

  listUpstreams: ({ objects }, query) => objects.authority.listUpstreams(query),
};

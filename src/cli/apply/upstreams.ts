import { isDeepStrictEqual } from 'node:util';
import { type Upstream, UPSTREAM_DEFAULTS } from '../../contract/upstreams.ts';
import { inline } from '../format.ts';
import type { Entry, Place } from './manifest.ts';
import { all, callsOf, filledIn, type Planning, type Step, TO_REOPEN } from './step.ts';

/** A client secret is never shown, so only its presence can be compared. */
function comparable(oauth: NonNullable<Entry<'upstreams'>['oauth']> | Upstream['oauth']): object | null {
  if (!oauth) return null;
  const { grant, clientId, scope } = oauth;
  const hasSecret = 'hasSecret' in oauth ? oauth.hasSecret : oauth.clientSecret !== undefined;
  return { grant, ...(clientId && { clientId }), ...(hasSecret && { hasSecret }), ...(scope && { scope }) };
}

/**
 * Header values are never shown, so only their names can be compared. A setting that the file is silent on is left
 * alone, since an owner may have tightened it by hand.
 */
function differences(
  { name: _name, url, headers, oauth, ...rest }: Entry<'upstreams'>,
  stored: Upstream,
): string[] {
  const wanted = {
    url: new URL(url).href,
    headerNames: Object.keys(headers).sort(),
    ...(oauth !== undefined && { oauth: comparable(oauth) }),
    ...rest,
  };
  return Object.entries(wanted).flatMap(([field, value]) => {
    const was = field === 'oauth' ? comparable(stored.oauth) : stored[field as keyof typeof wanted];
    return isDeepStrictEqual(was, value) ? [] : `${field}: ${inline(was)} -> ${inline(value)}`;
  });
}

/** What a plan says of an upstream that it would put. */
function summary(entry: Entry<'upstreams'>, stored?: Upstream): string | undefined {
  const given = Object.entries(entry).filter(([field]) => field in UPSTREAM_DEFAULTS);
  const facts = stored
    ? differences(entry, stored)
    : given.map(([field, value]) => `${field}: ${inline(value)}`);
  const pinning =
    entry.pin &&
    !stored?.pin &&
    `Pinning accepts what it offers ${entry.oauth ? 'at the first sign-in' : 'now.'}`;
  const isNewLogin = !stored || facts.some((fact) => /^(url|oauth):/.test(fact));
  const signIn =
    isNewLogin && (entry.oauth === undefined ? stored?.oauth : entry.oauth)?.grant === 'authorization_code';
  const sentences = [
    facts.join(', '),
    pinning,
    signIn && `Then sign in: leasehold upstreams authorize ${entry.name}`,
  ];
  return sentences.filter(Boolean).join('. ') || undefined;
}

function filled(
  planning: Planning,
  { headers, oauth }: Entry<'upstreams'>,
  place: Place,
): Pick<Entry<'upstreams'>, 'headers' | 'oauth'> {
  const fill = (value: string, ...field: Place): string => filledIn(planning, value, [...place, ...field]);
  return {
    headers: Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, fill(value, 'headers', name)]),
    ),
    oauth: oauth?.clientSecret
      ? { ...oauth, clientSecret: fill(oauth.clientSecret, 'oauth', 'clientSecret') }
      : oauth,
  };
}

/** A deleted upstream leaves nothing behind but its audit event. */
async function wasDeleted({ owner }: Planning, name: string): Promise<boolean> {
  const filters = { type: 'upstream.delete', resource: `tools/${name}` };
  return (await all(owner.paginate('listAudit', filters))).some(({ outcome }) => outcome !== 'refused');
}

export async function planUpstreams(planning: Planning): Promise<Step[]> {
  const { owner, manifest, prune, reopen, updateHeaders } = planning;
  if (!manifest.upstreams) return [];
  const upstreams = new Map((await all(owner.paginate('listUpstreams'))).map((each) => [each.name, each]));

  const steps: Step[] = [];
  for (const [index, entry] of manifest.upstreams.entries()) {
    const step = { kind: 'upstream', name: entry.name, place: ['upstreams', index] } satisfies Partial<Step>;
    const stored = upstreams.get(entry.name);
    upstreams.delete(entry.name);
    const why = summary(entry, stored);
    if (stored && !why && !(updateHeaders && (stored.headerNames.length > 0 || entry.oauth?.clientSecret))) {
      steps.push({ ...step, action: 'keep' });
    } else if (!stored && !reopen && (await wasDeleted(planning, entry.name))) {
      steps.push({ ...step, action: 'hold', why: `An owner deleted it. ${TO_REOPEN}` });
    } else {
      const secrets = filled(planning, entry, step.place);
      const run = (): Promise<object> => owner.putUpstream({ ...entry, ...secrets }).then(() => ({}));
      steps.push({ ...step, action: stored ? 'update' : 'create', why, run });
    }
  }
  for (const name of prune ? upstreams.keys() : []) {
    const run = (): Promise<object> => owner.untilComplete('deleteUpstream', { name }).then(callsOf);
    steps.push({ kind: 'upstream', name, action: 'delete', run });
  }
  return steps;
}

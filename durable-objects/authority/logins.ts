// The authority's part in signing in to upstreams. The tokens are in an object of their own.
import { millis, timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Protected } from '../../src/upstream/login/bearer.ts';
import type { LoginSettings } from '../../src/upstream/login/settings.ts';
import type { By, StoredUpstream } from './protocol.ts';
import type { Stores } from './stores.ts';
import { dropCopies } from './upstream-users.ts';

const changed = (name: string): never =>
  refuse('conflict', `The upstream ${name} was removed or changed during the sign-in.`);

export function bindSecret({ upstreams }: Stores, { name, login: used }: Protected, issuer: string): string {
  const upstream = upstreams.find(name);
  const isCurrent = ({ id, secret }: LoginSettings): boolean =>
    id === used.id && (secret?.tags.some((tag) => used.secret?.tags.includes(tag)) ?? false);
  if (!upstream?.login || !isCurrent(upstream.login)) return changed(name);
  const { issuer: bound = issuer } = upstream.login;
  upstreams.save({ ...upstream, login: { ...upstream.login, issuer: bound } });
  return bound;
}

/** What was known of the server goes, since another account may be offered other tools. */
export function noteSignIn(
  stores: Stores,
  [{ name, login }, issuer]: [Protected, string],
  { actor, audit }: By,
): void {
  const { upstreams, journal, nowMs } = stores;
  const upstream = upstreams.find(name);
  if (upstream?.login?.id !== login.id) return changed(name);
  dropCopies(stores, name);
  const [{ lists: _lists, ...kept }, at] = [upstream, timeText(nowMs)];
  const madeUnder = [...new Set([...(upstream.madeUnder ?? []), actor.keyId])];
  upstreams.save({
    ...kept,
    madeUnder,
    isInDoubt: true,
    login: { ...upstream.login, signedInAt: at },
    updatedAt: at,
  });
  journal.record({ ...audit, type: 'upstream.sign_in', resource: `tools/${name}` }, { details: { issuer } });
}

/** Has the tokens of a registration that has ended revoked, once none of `agents` owes its server a cancel. */
export function retireLogin(
  { announce, nowMs }: Stores,
  { id: upstreamId, name, url, login }: StoredUpstream,
  { agents, cancel }: { agents: string[]; cancel: boolean },
): void {
  if (!login) return;
  const waitsUntilMs = nowMs + millis(LIMITS.owedCancelSeconds);
  announce.loginRetired({
    type: 'login',
    upstream: { name, url, login },
    upstreamId,
    agents,
    cancel,
    waitsUntilMs,
  });
}

// Upstreams, with their lists, pins and logins.
import { timeText } from '../../../src/contract/fields.ts';
import type { Page } from '../../../src/contract/operation.ts';
import type { Checked, Output } from '../../../src/contract/operations.ts';
import type { Refusal } from '../../../src/contract/refusals.ts';
import { type Upstream, UPSTREAM_DEFAULTS, type UpstreamSettings } from '../../../src/contract/upstreams.ts';
import type { Diagnosis } from '../../../src/upstream/failures.ts';
import type { Protected } from '../../../src/upstream/login/bearer.ts';
import { type LoginSettings, loginView } from '../../../src/upstream/login/settings.ts';
import type { Endpoint } from '../../../src/upstream/talk.ts';
import type { By } from './access.ts';

export interface NewUpstream
  extends Pick<Upstream, 'name' | 'url' | 'headerNames' | 'trust' | 'cost'>, Partial<UpstreamSettings> {
  /** Stands for one server. Tasks and rounds hold it, so that they never follow the name to another URL. */
  id: string;
  sealedHeaders: string;
  /** Null removes it, and left out it is kept. */
  login?: LoginSettings | null;
  /** Its pin went on before it could be listed, so the first list is accepted. */
  awaitsOffer?: boolean;
  /** The keys that have put it since its URL was set. */
  madeUnder?: string[];
}

/** A list of tools that is in store. A server may list other tools for another `variant` of caller. */
export interface KnownList {
  variant: string;
  digest: string;
  atMs: number;
}

export interface Failing extends Diagnosis {
  /** What an agent is told. */
  error: Refusal;
  sinceMs: number;
  checkedMs: number;
}

export interface StoredUpstream extends NewUpstream, Pick<Upstream, 'createdAt' | 'updatedAt'> {
  login?: LoginSettings;
  /** The newest first. */
  lists?: KnownList[];
  failing?: Failing;
  /** A call has failed in a way that puts the lists in doubt, so the next one asks again first. */
  isInDoubt?: boolean;
  /** The authority's, as it was read. */
  revision?: number;
  /** Only in an agent's copy. */
  pins?: Pin[];
}

/** What was learned by talking to an upstream. With nothing in it, it says that the upstream answered. */
export interface UpstreamReport {
  list?: Omit<KnownList, 'atMs'> & { gzip?: Uint8Array };
  failure?: Omit<Failing, 'sinceMs' | 'checkedMs'>;
  isInDoubt?: boolean;
}

/** A tool's whole definition, or under the empty name an upstream's instructions. */
export interface Pinnable {
  name: string;
  digest: string;
  json: string;
}

/** The digest that an owner accepted, and any other that the upstream has last offered. */
export interface Pin {
  name: string;
  accepted: string | null;
  withheld: string | null;
}

export type PinInFull = Pin & { acceptedJson: string | null; withheldJson: string | null };

export const settingsOf = (
  upstream: Partial<UpstreamSettings>,
  otherwise = UPSTREAM_DEFAULTS,
): UpstreamSettings => ({
  pin: upstream.pin ?? otherwise.pin,
  checkArguments: upstream.checkArguments ?? otherwise.checkArguments,
  identify: upstream.identify ?? otherwise.identify,
  declareRoots: upstream.declareRoots ?? otherwise.declareRoots,
  timeoutSeconds: upstream.timeoutSeconds ?? otherwise.timeoutSeconds,
});

export function upstreamView(upstream: StoredUpstream): Upstream {
  const { name, url, headerNames, trust, cost, createdAt, updatedAt, failing: known } = upstream;
  const failing = known
    ? { status: known.status, problem: known.problem, since: timeText(known.sinceMs) }
    : null;
  const oauth = upstream.login ? loginView(upstream.login) : null;
  return {
    name,
    url,
    headerNames,
    oauth,
    trust,
    cost,
    ...settingsOf(upstream),
    failing,
    createdAt,
    updatedAt,
  };
}

export interface UpstreamCalls {
  /** If this turns the pin on, `offered` is accepted. */
  putUpstream(upstream: NewUpstream, by: By, offered?: Pinnable[]): Output<'putUpstream'>;
  /** A caller that does not say whether to cancel is only told whether it was there. */
  deleteUpstream(name: string, by: By, cancel?: boolean): Output<'deleteUpstream'> | boolean;
  listUpstreams(query: Checked<'listUpstreams'>): Page<Upstream>;
  /** With their sealed headers, for the service's own use. Without a name, all of them. */
  readUpstreams(name?: string): StoredUpstream[];
  /** Null unless it is healthy, and the agent would be told of a change to it. */
  findUpstreamCopy(agent: string, name: string): StoredUpstream | null;
  /** Where to send a cancel. An upstream that was removed or moved hears only those that were owed by then. */
  findEndpoint(upstreamId: string, owedMs: number): Endpoint | null;
  /** When the last of an agent's live grants for each upstream ends, or 0. A suspension ends none. */
  findGrantedUntil(agent: string, names: string[]): Map<string, number>;
  /** A report on a registration that has been replaced since is dropped. */
  noteUpstream(upstream: Pick<StoredUpstream, 'name' | 'updatedAt'>, report: UpstreamReport): void;
  findList(name: string, digest: string): ArrayBuffer | null;
  /** Answers the only issuer that may be sent the client secret, which is the first that was named. */
  bindSecret(upstream: Protected, issuer: string): string;
  /** Refuses unless the owner may still act, and the login is still the upstream's. */
  noteSignIn(upstream: Protected, issuer: string, by: By): void;
  listPins(name: string): Pin[];
  listPinsInFull(name: string): PinInFull[];
  /** Takes note of what a pinned upstream offers now and no longer, and logs once whatever is to be withheld. */
  noteOffered(name: string, offered: Pinnable[], gone: string[], updatedAt?: string): void;
  accept(name: string, accepted: Pinnable[], by: By): void;
}

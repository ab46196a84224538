// What each upstream offers. A list that an agent asks for is always fresh, and a call makes do with the stored one.
import { waitUntil } from 'cloudflare:workers';
import { LRUCache } from 'lru-cache';
import type { StoredUpstream, UpstreamReport } from '../../../durable-objects/authority/protocol.ts';
import { millis } from '../../contract/fields.ts';
import { parseJson } from '../../contract/json.ts';
import { LIMITS } from '../../contract/limits.ts';
import { asFailure } from '../../contract/refusals.ts';
import { digestOf } from '../../crypto/digest.ts';
import { sha256 } from '../../crypto/sha256.ts';
import { tellToStop } from '../../upstream/cancel.ts';
import { type Connection, isTurnedAway, type UpstreamSession } from '../../upstream/connection.ts';
import { causeOf, diagnose } from '../../upstream/failures.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { listTools, type ToolList } from '../../upstream/lists.ts';
import { probe } from '../../upstream/probe.ts';
import type { ServerInfo } from '../../upstream/server-info.ts';
import { talkTo } from '../../upstream/talk.ts';
import { waitAtMost } from '../../upstream/waiting.ts';
import { agentOf, type Call, isTurn } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import { type Asking, callerClaimsOf, capabilitiesOf, handshakeCapabilitiesOf, holderOf } from './callers.ts';
import { noteOffered } from './pins.ts';

export interface Catalog extends ToolList {
  info: ServerInfo;
  digest: string;
  /** When the upstream last said so. */
  atMs: number;
}

/** An unchanged list is reported to the authority this seldom. */
const REPORT_MS = 5 * 60_000;
/** A pinned upstream that is being called is looked at this often, behind the call. */
const PINNED_MS = 60_000;
const MOST_STORED_BYTES = 1_900_000;
const GOODBYE_MS = 1000;

const variants = new LRUCache<string, string>({
  max: 1000,
  maxSize: 256 * 1024,
  sizeCalculation: (_, caller) => caller.length,
  memoMethod: (caller) => digestOf(parseJson(caller) as object).slice(0, 16),
});
const inMemory = new LRUCache<string, Catalog>({ max: 500, maxSize: 8 * 1024 * 1024 });

/** A server may list other tools to a client with other capabilities, or to another agent if it is told who calls. */
function variantOf(call: Asking, { identify }: StoredUpstream): string {
  const caller = [
    capabilitiesOf(call, true),
    capabilitiesOf(call, false),
    identify ? (agentOf(call) ?? '') : null,
  ];
  return variants.memo(JSON.stringify(caller));
}

const keyOf = ({ id, updatedAt }: StoredUpstream, whose: string): string => `${id} ${updatedAt} ${whose}`;
const ownKeyOf = (call: Asking, upstream: StoredUpstream): string =>
  keyOf(upstream, isTurn(call) ? `${call.caller.agent} ${holderOf(call)}` : '');

const through = (bytes: BodyInit, stream: CompressionStream | DecompressionStream): Response =>
  new Response(new Response(bytes).body?.pipeThrough(stream));

/** What an owner sees of an upstream's health must not cost an agent its answer. */
export const note = (
  { objects }: Call,
  { name, updatedAt }: StoredUpstream,
  report: UpstreamReport,
): Promise<unknown> => live(objects).authority.noteUpstream({ name, updatedAt }, report).catch(asFailure);

/** The last list that this kind of caller was given, however old. */
async function sharedCatalog(call: Asking, upstream: StoredUpstream): Promise<Catalog | undefined> {
  const variant = variantOf(call, upstream);
  const [held, known] = [
    inMemory.get(keyOf(upstream, variant)),
    upstream.lists?.find((each) => each.variant === variant),
  ];
  if (!known || (held && held.atMs >= known.atMs)) return held;
  if (held?.digest === known.digest) return Object.assign(held, { atMs: known.atMs });
  const gzip = await orUnresolved(
    'authority_unresolved',
    live(call.objects).authority.findList(upstream.name, known.digest),
  );
  if (!gzip) return undefined;
  const text = await through(gzip, new DecompressionStream('gzip')).text();
  const catalog = { ...(parseJson(text) as Catalog), digest: known.digest, atMs: known.atMs };
  inMemory.set(keyOf(upstream, variant), catalog, { size: text.length });
  return catalog;
}

export async function storedCatalog(call: Asking, upstream: StoredUpstream): Promise<Catalog | undefined> {
  const [own, shared] = [inMemory.get(ownKeyOf(call, upstream)), await sharedCatalog(call, upstream)];
  return own && own.atMs >= (shared?.atMs ?? 0) ? own : shared;
}

/** For a request that is about to leave: the stored list if that `serves`, and otherwise a fresh one. */
export async function catalogFor(
  call: Call<'turn'>,
  upstream: StoredUpstream,
  serves: (stored: Catalog) => Promise<boolean> | boolean,
): Promise<Catalog & { hasWaited: boolean }> {
  const stored = upstream.failing || upstream.isInDoubt ? undefined : await storedCatalog(call, upstream);
  const pinnedForMs = upstream.pin && stored ? Date.now() - stored.atMs : 0;
  if (!stored || pinnedForMs > millis(LIMITS.lastListSeconds) || !(await serves(stored)))
    return { ...(await fetchCatalog(call, upstream)), hasWaited: true };
  if (pinnedForMs > PINNED_MS) {
    // guard: assumed-call-skips-no-look-at-a-pin
    call.assumption?.requireHeld();
    // So that the calls beside this one do not all ask.
    stored.atMs = Date.now() - PINNED_MS / 2;
    waitUntil(fetchCatalog(call, upstream).catch(asFailure));
  }
  return { ...stored, hasWaited: false };
}

/**
 * Reads a list: on the caller's own session if it has one, since a server may list more there, and otherwise on a
 * session that is ended at once. `isOwn` says which.
 */
export async function readList<T>(
  call: Asking,
  upstream: StoredUpstream,
  seconds: number,
  read: (connection: Connection, info: ServerInfo, capabilities: JsonObject) => Promise<T>,
): Promise<{ list: T; isOwn: boolean }> {
  // guard: assumed-call-asks-no-upstream
  call.assumption?.requireHeld();
  const { objects } = call;
  const { gateway } = objects;
  const talk = { seconds, caller: callerClaimsOf(call) };
  const known = (await sharedCatalog(call, upstream))?.info;
  if (isTurn(call) && known?.isModern === false && !upstream.isInDoubt) {
    const sessions = await live(objects)
      .agent(call.caller.agent)
      .listUpstreamSessions(holderOf(call))
      .catch((thrown: unknown) => void asFailure(thrown));
    const session = sessions?.[upstream.id];
    try {
      if (session?.id)
        return {
          list: await talkTo(gateway, upstream, { ...talk, session }, (connection) =>
            read(connection, known, {}),
          ),
          isOwn: true,
        };
    } catch (thrown) {
      if (!isTurnedAway(asFailure(thrown).error)) throw thrown;
    }
  }
  let opened: UpstreamSession | undefined;
  try {
    const list = await talkTo(gateway, upstream, talk, async (connection) => {
      const { info, session } = await probe(connection, handshakeCapabilitiesOf(call, upstream));
      opened = session;
      return read(connection, info, capabilitiesOf(call, true));
    });
    return { list, isOwn: false };
  } finally {
    if (opened?.id) {
      const ending = tellToStop(gateway, upstream, talk.caller, { session: opened }).catch(asFailure);
      waitUntil(ending);
      await waitAtMost(GOODBYE_MS, ending);
    }
  }
}

export const readTools = async (
  connection: Connection,
  info: ServerInfo,
  capabilities: JsonObject,
): Promise<Omit<Catalog, 'digest' | 'atMs'>> => ({
  info,
  ...(info.offers.tools ? await listTools(connection, capabilities) : { tools: [], skipped: [] }),
});

/** Asks the upstream, and sees that the authority knows what came of it. */
export async function fetchCatalog(
  call: Asking,
  upstream: StoredUpstream,
  seconds: number = LIMITS.upstreamSeconds.list,
): Promise<Catalog> {
  const { list, isOwn } = await readList(call, upstream, seconds, readTools).catch(
    async (thrown: unknown) => {
      const { error } = asFailure(thrown);
      // guard: failing-upstream-is-noted
      if (causeOf(error)) await note(call, upstream, { failure: { ...diagnose(error), error } });
      throw thrown;
    },
  );
  const text = JSON.stringify(list);
  const catalog = { ...list, digest: sha256(text), atMs: Date.now() };
  if (upstream.pin) await noteOffered(call, upstream, catalog, await storedCatalog(call, upstream));

  const { digest, atMs } = catalog;
  const variant = variantOf(call, upstream);
  const known = upstream.lists?.find((each) => each.variant === variant);
  // What one session is offered is nobody else's business.
  const isShared = !isOwn || known?.digest === digest;
  inMemory.set(isShared ? keyOf(upstream, variant) : ownKeyOf(call, upstream), catalog, {
    size: text.length,
  });
  if (isShared) inMemory.delete(ownKeyOf(call, upstream));

  const isChanged = isShared && known?.digest !== digest;
  const gzip = isChanged
    ? new Uint8Array(await through(text, new CompressionStream('gzip')).arrayBuffer())
    : undefined;
  const isStored = isShared && (gzip?.length ?? 0) <= MOST_STORED_BYTES;
  const isDue = isStored && (isChanged || atMs - (known?.atMs ?? 0) > REPORT_MS);
  if (isDue || upstream.failing || upstream.isInDoubt)
    await note(call, upstream, isStored ? { list: { variant, digest, gzip } } : {});
  return catalog;
}

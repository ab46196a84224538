import canonicalize from 'canonicalize';
import { createLocalJWKSet, type JSONWebKeySet } from 'jose';
import { Checkpoint, CHECKPOINT_TYPE, GENESIS_HASH } from '../contract/audit.ts';
import { claimsReader, digestOf, type Keys } from './signed.ts';

export interface VerifyAuditOptions {
  /** The workspace that it must be of. One deployment signs for all of its workspaces with one key. */
  workspaceId?: string;
  /** A checkpoint kept from an earlier export. This one must pass through it, which shows that nothing was rewritten. */
  earlier?: string;
}

export type AuditVerdict =
  | {
      ok: true;
      workspaceId: string;
      events: number;
      /** It holds the events after this `seq`, through that one. */
      after: number;
      through: number;
      /** The closing checkpoint. Keep it, to give as `earlier` next time. */
      checkpoint: string;
    }
  | { ok: false; /** Counted from 1. */ line: number; problem: string };

export type AuditExport = string | ReadableStream<Uint8Array> | AsyncIterable<string | Uint8Array>;

const claimsOf = claimsReader(CHECKPOINT_TYPE, Checkpoint);

class InvalidExport extends Error {}

function ensure(holds: unknown, problem: string): asserts holds {
  if (!holds) throw new InvalidExport(problem);
}

/** Checks an export against the deployment's public keys, offline and a line at a time. */
export async function verifyAudit(
  source: AuditExport,
  jwks: JSONWebKeySet,
  { workspaceId, earlier }: VerifyAuditOptions = {},
): Promise<AuditVerdict> {
  const keys = createLocalJWKSet(jwks);
  const kept = earlier === undefined ? undefined : await claimsOf(earlier, keys);
  if (earlier !== undefined && !kept)
    throw new TypeError('"earlier" is not a checkpoint signed by these keys.');
  let chain: ChainVerifier | undefined;
  let line = 1;
  try {
    for await (const text of linesOf(source)) {
      const fields = parse(text);
      if (chain) await chain.take(fields);
      else chain = new ChainVerifier(await checkpointOf(fields, keys), keys, workspaceId, kept);
      line++;
    }
    ensure(chain?.closing, 'The export is cut short: its closing checkpoint is missing.');
    const { workspaceId: of, range } = chain.opening;
    return {
      ok: true,
      workspaceId: of,
      events: range.through - range.after,
      ...range,
      checkpoint: chain.closing,
    };
  } catch (thrown) {
    if (thrown instanceof InvalidExport) return { ok: false, line, problem: thrown.message };
    throw thrown;
  }
}

/** Follows the chain from an export's opening checkpoint. */
class ChainVerifier {
  readonly opening: Checkpoint;
  closing: string | undefined;
  readonly #keys: Keys;
  readonly #kept: Checkpoint | undefined;
  #last: Checkpoint;
  #seq = 0;
  #hash = '';

  constructor(opening: Checkpoint, keys: Keys, workspaceId = opening.workspaceId, kept?: Checkpoint) {
    const { seq, hash, range } = opening;
    ensure(opening.index === 0, 'The start of the export is missing.');
    ensure(seq > 0 || hash === GENESIS_HASH, 'The log does not start from nothing.');
    ensure(opening.workspaceId === workspaceId, 'The export is of another workspace.');
    if (kept) {
      ensure(kept.workspaceId === workspaceId, 'The earlier checkpoint is of another workspace.');
      const covered = kept.seq >= range.after && kept.seq <= range.through;
      ensure(covered, `The export does not cover event ${kept.seq}, which the earlier checkpoint signs.`);
    }
    this.opening = this.#last = opening;
    this.#keys = keys;
    this.#kept = kept;
    this.#advance(seq, hash);
  }

  async take(fields: Record<string, unknown>): Promise<void> {
    ensure(this.closing === undefined, 'It comes after the closing checkpoint.');
    await ('checkpoint' in fields ? this.#takeCheckpoint(fields) : this.#takeEvent(fields));
  }

  async #takeEvent({ hash, ...event }: Record<string, unknown>): Promise<void> {
    const seq = this.#seq + 1;
    ensure(this.#seq !== this.#last.next, 'A checkpoint should be here.');
    ensure(event.seq === seq, `Event ${seq} should be here.`);
    const digest = await digestOf(event);
    ensure(digest, 'The event has no RFC 8785 form.');
    ensure(hash === digest, 'The event does not match its hash.');
    ensure(event.prev === this.#hash, 'The event does not follow from the one before it.');
    this.#advance(seq, hash);
  }

  async #takeCheckpoint(fields: Record<string, unknown>): Promise<void> {
    const claims = await checkpointOf(fields, this.#keys);
    const { seq, hash, index, next } = claims;
    const isOurs = canonicalize(claims) === canonicalize({ ...this.opening, seq, hash, index, next });
    ensure(isOurs, 'The checkpoint belongs to another export.');
    ensure(index === this.#last.index + 1, 'The checkpoint is out of its place.');
    ensure(seq === this.#seq, `The checkpoint is for event ${seq}, and follows event ${this.#seq}.`);
    // guard: checkpoint-signs-the-chain
    ensure(hash === this.#hash, 'The events since the last checkpoint are not those that this one signs.');
    this.#last = claims;
    if (next === null) this.closing = fields.checkpoint as string;
  }

  #advance(seq: number, hash: string): void {
    const agrees = this.#kept?.seq !== seq || this.#kept.hash === hash;
    ensure(agrees, 'The log up to here is not the one that the earlier checkpoint signs.');
    this.#seq = seq;
    this.#hash = hash;
  }
}

function parse(text: string): Record<string, unknown> {
  let fields: unknown;
  try {
    fields = JSON.parse(text);
  } catch {
    throw new InvalidExport('It is not JSON.');
  }
  ensure(typeof fields === 'object' && fields !== null, 'It is neither an event nor a checkpoint.');
  // Parsing drops the first of two fields with one name, where a person or another parser might read that one.
  ensure(JSON.stringify(fields).length === text.length, 'It holds text that its hash does not cover.');
  return fields as Record<string, unknown>;
}

async function checkpointOf(
  { checkpoint, ...rest }: Record<string, unknown>,
  keys: Keys,
): Promise<Checkpoint> {
  ensure(typeof checkpoint === 'string' && Object.keys(rest).length === 0, 'A checkpoint should be here.');
  const claims = await claimsOf(checkpoint, keys);
  ensure(claims, 'It is not a checkpoint signed by these keys.');
  return claims;
}

async function* linesOf(source: AuditExport): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of chunksOf(source)) {
    const lines = (
      rest + (typeof chunk === 'string' ? chunk : decoder.decode(chunk, { stream: true }))
    ).split(/\r?\n/);
    rest = lines.pop() ?? '';
    yield* lines;
  }
  rest += decoder.decode();
  if (rest !== '') yield rest;
}

async function* chunksOf(source: AuditExport): AsyncGenerator<string | Uint8Array> {
  if (typeof source === 'string') yield source;
  else yield* 'getReader' in source ? readAll(source) : source;
}

/** Not every browser can iterate over a stream. */
async function* readAll(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
  } finally {
    await reader.cancel().catch(() => undefined);
  }
}

import { LRUCache } from 'lru-cache';
import { asFailure } from '../../src/contract/refusals.ts';
import { sha256 } from '../../src/crypto/sha256.ts';
import type { AuthorityProtocol } from '../authority/protocol.ts';
import type { Remote } from '../remote.ts';
import type { Copied, CopyWanted } from './protocol.ts';

/** Counted from before it was read. It bounds how long a take-back that cannot get here goes unheeded. */
const LIFE_MS = 10_000;
/** So that a busy agent never finds its copy run out. */
const RENEWED_AFTER_MS = 7000;
const MOST_CHARS = 4 * 1024 * 1024;

interface Entry {
  value?: unknown;
  untilMs: number;
  /** When it was last read from the authority, or else first missed. */
  askedMs: number;
  isBeingRead?: boolean;
}

/**
 * An agent's copies of its keys, grants and upstreams, which keep its busy paths off the workspace's one authority.
 * They are in memory and are read in the background, so no request waits here: on a miss the Worker asks the authority.
 */
export class Copies {
  readonly #agent: string;
  readonly #authority: () => Remote<AuthorityProtocol>;
  readonly #ctx: DurableObjectState;
  readonly #entries = new LRUCache<string, Entry>({ max: 200, maxSize: MOST_CHARS });

  constructor(ctx: DurableObjectState, agent: string, authority: () => Remote<AuthorityProtocol>) {
    this.#ctx = ctx;
    this.#agent = agent;
    this.#authority = authority;
  }

  /** The snapshot is left out if the Worker has that digest. */
  admission(hash: string, knownDigest: string | undefined, nowMs: number): Copied['admission'] {
    const copy = this.#get(`key ${hash}`, nowMs, async () => {
      const admission = await this.#authority().admit(this.#agent, hash);
      return { ...admission, snapshotDigest: sha256(admission.snapshot) };
    });
    // guard: copy-ends-with-its-key
    if (!copy || nowMs >= Math.min(copy.expiresMs ?? Infinity, copy.keyExpiresMs ?? Infinity))
      return undefined;
    return copy.snapshotDigest === knownDigest ? { ...copy, snapshot: undefined } : copy;
  }

  /** With the pin of the tool that is wanted, and no other. */
  upstream({ upstream: name, tool }: CopyWanted, nowMs: number): Omit<Copied, 'admission'> | undefined {
    if (name === undefined) return undefined;
    const copy = this.#get(`upstream ${name}`, nowMs, () =>
      this.#authority().findUpstreamCopy(this.#agent, name),
    );
    if (!copy) return undefined;
    return { upstream: { ...copy, pins: copy.pins?.filter((pin) => pin.name === tool) }, isAssumable: true };
  }

  /** What is being read is dropped too, since it may be from before the take-back. */
  drop(prefix: '' | 'upstream' = ''): void {
    for (const name of [...this.#entries.keys()]) if (name.startsWith(prefix)) this.#entries.delete(name);
  }

  #get<Value>(name: string, nowMs: number, read: () => Promise<Value>): Value | undefined {
    const entry = this.#entries.get(name);
    // One request by itself earns no copy, which would run out unused.
    if (!entry || nowMs - entry.askedMs >= LIFE_MS) {
      this.#entries.set(name, { untilMs: 0, askedMs: nowMs }, { size: 1 });
      return undefined;
    }
    if (!entry.isBeingRead && (entry.untilMs === 0 || nowMs - entry.askedMs >= RENEWED_AFTER_MS))
      this.#ctx.waitUntil(this.#fill(name, entry, nowMs, read));
    return nowMs < entry.untilMs ? (entry.value as Value) : undefined;
  }

  async #fill(name: string, entry: Entry, askedMs: number, read: () => Promise<unknown>): Promise<void> {
    entry.isBeingRead = true;
    // A refusal is the authority's to give, so it leaves no copy.
    const value = await read().catch((thrown: unknown) => void asFailure(thrown));
    // guard: overtaken-fill-is-discarded
    if (this.#entries.peek(name) !== entry) return;
    const size = Math.min(JSON.stringify(value ?? null).length, MOST_CHARS);
    // guard: copy-runs-out
    const life = { askedMs, untilMs: askedMs + LIFE_MS };
    this.#entries.set(name, { value, ...life }, { size });
  }
}

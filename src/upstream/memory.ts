// An isolate has 128 MB for all its requests, and an answer is in it several times over before it has been passed on.
// So when large answers come together they are read in turn, and the others wait in their sockets.
import { sleep } from './waiting.ts';

const SHARED_BYTES = 8 * 1024 * 1024;
/** So many always have room, or all might wait for each other. With several, a slow one holds nobody up. */
const FIRST_IN_LINE = 3;
/** A message up to this size never waits. */
const FREE_BYTES = 64 * 1024;
const WAIT_MS = { step: 20, most: 20_000 };

const shares = new Set<MemoryShare>();

/** What one conversation holds: the message that it is reading, or the one that it read last. */
export class MemoryShare {
  #bytes = 0;
  readonly #untilMs: number;

  /** The platform may drop a request without running its `finally`, so a share also lapses by itself. */
  constructor(untilMs: number) {
    this.#untilMs = untilMs;
  }

  /** False if no room came free. It polls, since one request cannot wake another. */
  async resize(bytes: number, signal: AbortSignal): Promise<boolean> {
    this.#bytes = bytes;
    if (bytes <= FREE_BYTES) {
      this.release();
      return true;
    }
    shares.add(this);
    for (let waitedMs = 0; !this.#hasRoom(); waitedMs += WAIT_MS.step) {
      if (waitedMs >= WAIT_MS.most) return false;
      await sleep(WAIT_MS.step, signal);
    }
    return true;
  }

  release(): void {
    shares.delete(this);
  }

  #hasRoom(): boolean {
    const nowMs = Date.now();
    let bytes = 0;
    for (const share of shares) {
      if (share.#untilMs < nowMs) shares.delete(share);
      else bytes += share.#bytes;
    }
    return bytes <= SHARED_BYTES || [...shares].indexOf(this) < FIRST_IN_LINE;
  }
}

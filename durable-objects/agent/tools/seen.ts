import { Buffer } from 'node:buffer';
import { LRUCache } from 'lru-cache';
import { sharesARun, viewOf } from '../../../src/authority/flow-scan.ts';
import { type FlowText, piecesOf } from '../../../src/authority/flow-text.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { sha256 } from '../../../src/crypto/sha256.ts';
import { BATCH } from '../../storage/batches.ts';
import { Cell } from '../../storage/cell.ts';
import { Store } from '../../storage/store.ts';
import type { Finding } from '../protocol.ts';

interface Row {
  n: number;
  size: number;
  untilMs: number;
  text: ArrayBuffer;
}

type Blocks = Map<number, { text: DataView; untilMs: number }>;

const REMEMBERED_MS = LIMITS.untrustedSeconds * 1000;
const ROW_BYTES = 1024 * 1024;
/** Shorter texts that come close together share a row, which keeps the rows few. */
const SHARED = { belowBytes: 1024, rowBytes: 8192, forMs: 60_000 };
const PRUNE_SLACK_MS = 3_600_000;

/** Copies of the rows, so that a scan need not read them. The objects of an isolate share its memory, and this bound. */
const copies = new LRUCache<symbol, Blocks>({
  maxSize: 40 * 1024 * 1024,
  sizeCalculation: (blocks) => [...blocks.values()].reduce((sum, { text }) => sum + text.byteLength, 1),
});

/** The untrusted text that an agent has been shown. */
export class Seen extends Store {
  readonly #key = Symbol();
  readonly #size = new Cell<number>(this.db, 'seen bytes');
  readonly #droppedUntilMs = new Cell<number>(this.db, 'seen dropped until');

  remember({ bytes, size }: FlowText, nowMs: number): void {
    if (bytes.length === 0) return;
    if (bytes.length < SHARED.belowBytes) this.#addShort(bytes, size, nowMs);
    else {
      const pieces = piecesOf(bytes, ROW_BYTES);
      const total = pieces.reduce((sum, piece) => sum + piece.length, 0);
      for (const piece of pieces) this.#addLong(piece, Math.ceil((size * piece.length) / total), nowMs);
    }
    this.#makeRoom(nowMs);
  }

  search(outgoing: Uint8Array, nowMs: number): Finding {
    const untilMs = this.#droppedUntilMs.get() ?? 0;
    if (untilMs > nowMs) return { verdict: 'unknown', untilMs };
    if (outgoing.length === 0) return { verdict: 'clean' };
    const texts = [];
    for (const block of this.#blocks().values()) if (block.untilMs > nowMs) texts.push(block.text);
    return { verdict: sharesARun(outgoing, texts) ? 'copied' : 'clean' };
  }

  /** Answers how many bytes were forgotten. */
  clear(): number {
    const size = this.#size.get() ?? 0;
    this.db.run('DELETE FROM seen');
    this.#size.set(0);
    this.#droppedUntilMs.set(0);
    copies.delete(this.#key);
    return size;
  }

  nextPruneMs(): number | null {
    return this.db.minimum(`SELECT min(until_ms) + ${PRUNE_SLACK_MS} FROM seen`);
  }

  prune(nowMs: number): void {
    this.#removeOldest(BATCH.rows, nowMs);
  }

  /** The same text again is only remembered for longer. */
  #addLong(bytes: Uint8Array, size: number, nowMs: number): void {
    const digest = sha256(bytes);
    const untilMs = nowMs + REMEMBERED_MS;
    const known = this.db.number(
      'UPDATE seen SET until_ms = ? WHERE digest = ? RETURNING n',
      untilMs,
      digest,
    );
    this.#copy(known ?? this.#insert(digest, bytes, size, nowMs), bytes, untilMs);
  }

  #addShort(bytes: Uint8Array, size: number, nowMs: number): void {
    const untilMs = nowMs + REMEMBERED_MS;
    const last = this.db.first<Row>(
      'SELECT n, text FROM seen WHERE digest IS NULL AND at_ms > ? ORDER BY n DESC LIMIT 1',
      nowMs - SHARED.forMs,
    );
    if (!last || last.text.byteLength >= SHARED.rowBytes)
      return this.#copy(this.#insert(null, bytes, size, nowMs), bytes, untilMs);
    const before = Buffer.from(last.text);
    const isNew = !before.includes(Buffer.from(bytes));
    const [text, added] = isNew ? [Buffer.concat([before, bytes]), size] : [before, 0];
    this.db.run(
      'UPDATE seen SET text = ?, size = size + ?, until_ms = ? WHERE n = ?',
      text,
      added,
      untilMs,
      last.n,
    );
    this.#grow(added);
    this.#copy(last.n, text, untilMs);
  }

  #insert(digest: string | null, bytes: Uint8Array, size: number, nowMs: number): number {
    this.#grow(size);
    const insert =
      'INSERT INTO seen (digest, size, at_ms, until_ms, text) VALUES (?, ?, ?, ?, ?) RETURNING n';
    return this.db.number(insert, digest, size, nowMs, nowMs + REMEMBERED_MS, bytes) ?? 0;
  }

  #makeRoom(nowMs: number): void {
    // The allowance covers the rounding of a long text's size over its rows.
    while ((this.#size.get() ?? 0) > LIMITS.untrustedBytesPerAgent + SHARED.rowBytes) {
      const [dropped] = this.#removeOldest(1, Number.MAX_SAFE_INTEGER);
      if (!dropped) throw new Error('the size of the seen text is not that of its rows');
      if (dropped.untilMs > nowMs) this.#droppedUntilMs.set(dropped.untilMs);
    }
  }

  /** The copy goes whole: were it edited, a rollback would leave it short of the rows. */
  #removeOldest(most: number, byMs: number): Pick<Row, 'size' | 'untilMs'>[] {
    const removed = this.db.all<Row>(
      `DELETE FROM seen WHERE n IN (SELECT n FROM seen WHERE until_ms <= ? ORDER BY until_ms LIMIT ?)
       RETURNING size, until_ms AS untilMs`,
      byMs,
      most,
    );
    this.#grow(-removed.reduce((sum, { size }) => sum + size, 0));
    copies.delete(this.#key);
    return removed;
  }

  #grow(bytes: number): void {
    this.#size.set((this.#size.get() ?? 0) + bytes);
  }

  #copy(n: number, bytes: Uint8Array, untilMs: number): void {
    const blocks = copies.get(this.#key)?.set(n, { text: viewOf(new Uint8Array(bytes)), untilMs });
    // The cache measures a value only as it goes in.
    if (blocks && copies.delete(this.#key)) copies.set(this.#key, blocks);
  }

  #blocks(): Blocks {
    let blocks = copies.get(this.#key);
    if (!blocks) {
      const rows = this.db.all<Row>('SELECT n, until_ms AS untilMs, text FROM seen');
      blocks = new Map(rows.map(({ n, untilMs, text }) => [n, { text: new DataView(text), untilMs }]));
      copies.set(this.#key, blocks);
    }
    return blocks;
  }
}

import { type AuditEvent, GENESIS_HASH } from '../../src/contract/audit.ts';
import type { JournalEvent } from '../../src/contract/events.ts';
import { Cell } from '../storage/cell.ts';
import { Store } from '../storage/store.ts';
import { chain, readEvents, splitLines } from './chain.ts';
import { Cursors, type RecentCursors } from './cursors.ts';
import { Periods } from './periods.ts';
import type { ChainLink } from './protocol.ts';
import { termsOf } from './terms.ts';

/** Each shipment rewrites the open block and each sealing writes the index, so this trades bytes against rows. */
export const BLOCK_CHARS = 128 * 1024;

/** A run of events, as the lines of an export. Only the newest is open, and only sealed ones are indexed. */
export interface Block {
  firstSeq: number;
  lastSeq: number;
  earliestMs: number;
  latestMs: number;
  /** Of its last event. */
  hash: string;
  lines: string;
  /** `RecentCursors` as JSON. A sealed block has none. */
  cursors: string;
}

const NEWEST = 'FROM blocks ORDER BY first_seq DESC LIMIT 1';

export class Blocks extends Store {
  readonly cursors = new Cursors(this.db);
  readonly #periods = new Periods(this.db);
  readonly #pruned = new Cell<ChainLink>(this.db, 'pruned');

  /** The link that the oldest kept event hangs from. */
  anchor(): ChainLink {
    return this.#pruned.get() ?? { seq: 0, hash: GENESIS_HASH };
  }

  head(): ChainLink {
    return this.db.first<ChainLink>(`SELECT last_seq AS seq, hash ${NEWEST}`) ?? this.anchor();
  }

  open(): Block | undefined {
    return this.db.first<Block>(
      `SELECT first_seq AS firstSeq, last_seq AS lastSeq, earliest_ms AS earliestMs, latest_ms AS latestMs, hash, lines,
         cursors FROM blocks WHERE first_seq = (SELECT max(first_seq) FROM blocks) AND NOT sealed`,
    );
  }

  openEvents(): AuditEvent[] {
    return readEvents(splitLines(this.open()?.lines ?? ''));
  }

  linesOf(firstSeq: number): string[] {
    const [lines = ''] = this.db.column<string>('SELECT lines FROM blocks WHERE first_seq = ?', firstSeq);
    return splitLines(lines);
  }

  /** The block that holds this event, or 0 if it comes before them all. */
  holding(seq: number): number {
    return this.db.number('SELECT max(first_seq) FROM blocks WHERE first_seq <= ?', seq) ?? 0;
  }

  /** A block is pruned whole, so one that spans more than `mostSpanMs` is sealed before it is full. */
  append(events: JournalEvent[], cursors: RecentCursors, nowMs: number, mostSpanMs: number): void {
    if (events.length === 0) return;
    let block = this.open() ?? emptyAfter(this.head());
    for (const event of events) {
      if (block.lines.length >= BLOCK_CHARS || event.atMs - block.earliestMs > mostSpanMs) {
        this.#seal(block, nowMs);
        block = emptyAfter({ seq: block.lastSeq, hash: block.hash });
      }
      const { seq, hash, line } = chain({ seq: block.lastSeq, hash: block.hash }, event);
      block.lastSeq = seq;
      block.hash = hash;
      block.lines += line;
      block.earliestMs = Math.min(block.earliestMs, event.atMs);
      block.latestMs = Math.max(block.latestMs, event.atMs);
    }
    this.#write({ ...block, cursors: JSON.stringify({ ...cursorsOf(block), ...cursors }) }, false, nowMs);
  }

  /** When the oldest block was last added to. */
  oldestWrittenMs(): number | null {
    return this.db.number('SELECT written_ms FROM blocks ORDER BY first_seq LIMIT 1');
  }

  /** Its last link stays behind as the anchor, which is what keeps the rest verifiable. */
  dropOldest(nowMs: number): void {
    const oldest = this.db.first<ChainLink & Pick<Block, 'firstSeq' | 'cursors'> & { sealed: number }>(
      'SELECT first_seq AS firstSeq, last_seq AS seq, hash, sealed, cursors FROM blocks ORDER BY first_seq LIMIT 1',
    );
    if (!oldest) return;
    // guard: cursors-outlast-a-dropped-block
    this.cursors.keep(cursorsOf(oldest), nowMs);
    this.db.run('DELETE FROM blocks WHERE first_seq = ?', oldest.firstSeq);
    if (oldest.sealed)
      this.db.run('DELETE FROM block_terms WHERE rowid = CAST(? AS INTEGER)', oldest.firstSeq);
    this.#pruned.set({ seq: oldest.seq, hash: oldest.hash });
  }

  #seal(block: Block, nowMs: number): void {
    const events = readEvents(splitLines(block.lines));
    // guard: cursors-outlast-a-sealed-block
    this.cursors.keep(cursorsOf(block), nowMs);
    this.#write({ ...block, cursors: '{}' }, true, Math.min(nowMs, block.latestMs));
    const index = 'INSERT INTO block_terms (rowid, terms) VALUES (CAST(? AS INTEGER), ?)';
    this.db.run(index, block.firstSeq, termsOf(events));
    this.#periods.add(block.firstSeq, events);
  }

  #write(block: Block, sealed: boolean, writtenMs: number): void {
    this.db.run(
      'INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)',
      ...[block.firstSeq, block.lastSeq, Number(sealed), block.earliestMs, block.latestMs, writtenMs],
      ...[block.hash, block.lines, block.cursors],
    );
  }
}

const cursorsOf = ({ cursors }: Pick<Block, 'cursors'>): RecentCursors =>
  JSON.parse(cursors) as RecentCursors;

const emptyAfter = ({ seq, hash }: ChainLink): Block => ({
  firstSeq: seq + 1,
  lastSeq: seq,
  earliestMs: Infinity,
  latestMs: 0,
  hash,
  lines: '',
  cursors: '{}',
});

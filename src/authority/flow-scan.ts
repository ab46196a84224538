// Whether two texts share a run of 16 bytes, exactly. The short text, a request, is indexed. The long one, all that an
// agent has seen, is only read, so there is no index of it to store, to expire, or to rebuild when an object wakes.
import { LIMITS } from '../contract/limits.ts';
import { piecesOf } from './flow-text.ts';

const RUN: 16 = LIMITS.flowRunBytes;
/** Every run holds a whole 8-byte sample that starts at a multiple of 9. */
const SAMPLE = 8;
const STRIDE = RUN - SAMPLE + 1;
/** Bounds the memory that a large request's index takes. */
const INDEXED_BYTES = 256 * 1024;

export const viewOf = (bytes: Uint8Array): DataView =>
  new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const word = (text: DataView, at: number): number => text.getInt32(at, true);
const mix = (hash: number, next: number): number => Math.imul(hash ^ (hash >>> 15) ^ next, 0x9e3779b1);

const hash8 = (seed: number, text: DataView, at: number): number =>
  Math.imul(Math.imul(word(text, at), seed) + word(text, at + 4), 0x9e3779b1);
const hash12 = (seed: number, text: DataView, at: number): number =>
  mix(hash8(seed, text, at), word(text, at + 8));

const has = (bits: Int32Array, bit: number): boolean => ((bits[bit >>> 5] ?? 0) & (1 << bit)) !== 0;
const set = (bits: Int32Array, bit: number): void =>
  void (bits[bit >>> 5] = (bits[bit >>> 5] ?? 0) | (1 << bit));

const isSameRun = (a: DataView, i: number, b: DataView, j: number): boolean =>
  word(a, i) === word(b, j) &&
  word(a, i + 4) === word(b, j + 4) &&
  word(a, i + 8) === word(b, j + 8) &&
  word(a, i + 12) === word(b, j + 12);

/** The next sample that passes a filter, or -1. Nearly all of a scan's time goes here, so `hash8` and `has` are spelled out. */
function nextSample(text: DataView, from: number, bits: Int32Array, seed: number, shift: number): number {
  for (let at = from, last = text.byteLength - SAMPLE, stride = STRIDE; at <= last; at += stride) {
    const bit =
      Math.imul(Math.imul(text.getInt32(at, true), seed) + text.getInt32(at + 4, true), 0x9e3779b1) >>> shift;
    if (((bits[bit >>> 5] ?? 0) & (1 << bit)) !== 0) return at;
  }
  return -1;
}

/** A text's runs, behind two filters that turn away nearly every sample of another text. */
class Runs {
  readonly #text: DataView;
  /** Odd, and drawn at random so that no text can be built to crowd the table. */
  readonly #seed = (Math.random() * 2 ** 32) | 1;
  readonly #filterShift: number;
  readonly #eights: Int32Array;
  readonly #twelves: Int32Array;
  readonly #tableShift: number;
  /** An open hash table of where each distinct run starts, plus one. */
  readonly #table: Int32Array;

  constructor(bytes: Uint8Array) {
    const text = (this.#text = viewOf(bytes));
    const order = Math.ceil(Math.log2(bytes.length));
    const filterOrder = Math.min(Math.max(order + 8, 16), 24);
    const shift = (this.#filterShift = 32 - filterOrder);
    this.#eights = new Int32Array(2 ** (filterOrder - 5));
    this.#twelves = new Int32Array(2 ** (filterOrder - 5));
    this.#tableShift = 32 - (order + 1);
    this.#table = new Int32Array(2 ** (order + 1));
    for (let at = 0; at + SAMPLE <= bytes.length; at++) {
      set(this.#eights, hash8(this.#seed, text, at) >>> shift);
      if (at + 12 <= bytes.length) set(this.#twelves, hash12(this.#seed, text, at) >>> shift);
      if (at + RUN <= bytes.length) this.#table[this.#slotOf(text, at)] = at + 1;
    }
  }

  occurIn(other: DataView): boolean {
    for (let at = 0; ; at += STRIDE) {
      at = nextSample(other, at, this.#eights, this.#seed, this.#filterShift);
      if (at < 0) return false;
      if (this.#occurAround(other, at)) return true;
    }
  }

  /** A run around a sample takes in the four bytes before it, or the four after. */
  #occurAround(other: DataView, sample: number): boolean {
    if (!this.#mayHoldTwelve(other, sample - 4) && !this.#mayHoldTwelve(other, sample)) return false;
    const last = Math.min(sample, other.byteLength - RUN);
    for (let at = Math.max(0, sample + SAMPLE - RUN); at <= last; at++)
      if (this.#table[this.#slotOf(other, at)] !== 0) return true;
    return false;
  }

  #mayHoldTwelve(other: DataView, at: number): boolean {
    if (at < 0 || at + 12 > other.byteLength) return false;
    return has(this.#twelves, hash12(this.#seed, other, at) >>> this.#filterShift);
  }

  /** The slot that holds this run, or the empty one where it would go. */
  #slotOf(text: DataView, at: number): number {
    let slot = mix(hash12(this.#seed, text, at), word(text, at + 12)) >>> this.#tableShift;
    for (; ; slot = (slot + 1) & (this.#table.length - 1)) {
      const start = this.#table[slot] ?? 0;
      if (start === 0 || isSameRun(this.#text, start - 1, text, at)) return slot;
    }
  }
}

export const sharesARun = (outgoing: Uint8Array, seen: readonly DataView[]): boolean =>
  seen.length > 0 &&
  piecesOf(outgoing, INDEXED_BYTES).some((piece) => {
    const runs = new Runs(piece);
    return seen.some((text) => runs.occurIn(text));
  });

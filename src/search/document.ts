import type { Phrase } from './query.ts';
import { readable } from './readable.ts';
import { tokens } from './terms.ts';

/** What the index keeps of a text. */
export interface Document {
  /** Its terms in order. Those on line n stand at least n strides into the text. */
  terms: string;
  /** How many there are. */
  length: number;
  /** How many of them are distinct. */
  words: number;
  /** A JSON object that counts each term that occurs more than once. */
  repeats: string;
}

const STRIDE_CHARS = 4096;

/** What one row holds. It is twice the largest file, which only a file of little but ligatures folds to. */
const TERMS_BYTES = 2 * 1024 * 1024;

const TERMS_A_STEP = 16_384;

function* makeDocument(text: string): Generator<void, Document> {
  const counts = new Map<string, number>();
  const parts: string[] = [];
  let lines = 0;
  for (const { term, start } of tokens(readable(text))) {
    const breaksLine = start >= (lines + 1) * STRIDE_CHARS;
    if (breaksLine) lines++;
    parts.push(breaksLine ? '\n' : ' ', term);
    counts.set(term, (counts.get(term) ?? 0) + 1);
    if (parts.length > TERMS_BYTES) break;
    if (parts.length % (2 * TERMS_A_STEP) === 0) yield;
  }
  const terms = parts.join('');
  const { read } = new TextEncoder().encodeInto(
    terms,
    new Uint8Array(Math.min(3 * terms.length, TERMS_BYTES)),
  );
  return {
    terms: terms.slice(0, read),
    length: parts.length / 2,
    words: counts.size,
    repeats: JSON.stringify(Object.fromEntries([...counts].filter(([, count]) => count > 1))),
  };
}

export function toDocument(text: string): Document {
  for (const steps = makeDocument(text); ;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** The same, with pauses in a long text, so that the isolate's other requests need not wait for all of it. */
export async function toDocumentInSteps(text: string, pause: () => Promise<unknown>): Promise<Document> {
  for (const steps = makeDocument(text); ; await pause()) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** A place in the text at or shortly before a phrase, so that a snippet need not read a long file from its start. */
export function offsetBefore(terms: string, phrase: Phrase): number {
  const at = `${terms.replaceAll('\n', ' ')} `.indexOf(` ${phrase.join(' ')} `);
  return (terms.slice(0, at + 1).split('\n').length - 1) * STRIDE_CHARS;
}

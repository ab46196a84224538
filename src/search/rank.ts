/** The statistics of the searched roots, and of nothing else. */
export interface Corpus {
  files: number;
  /** The terms of all those files together. */
  length: number;
  /** For each phrase of the query, how many of the files hold it. */
  holding: number[];
}

/** The usual BM25 settings: how soon repeats stop counting, and how much a file's length counts against it. */
const [K1, B] = [1.2, 0.75];
const SCORE_DIGITS = 6;

/** BM25, for a file of this many terms that holds each phrase of the query this often. */
export function score(corpus: Corpus, length: number, frequencies: number[]): number {
  const damping = K1 * (1 - B + (B * length * corpus.files) / corpus.length);
  const sum = frequencies.reduce((total, frequency, index) => {
    const holding = corpus.holding[index] ?? 0;
    const rarity = Math.log(1 + (corpus.files - holding + 0.5) / (holding + 0.5));
    return total + (rarity * frequency * (K1 + 1)) / (frequency + damping);
  }, 0);
  return Number(sum.toPrecision(SCORE_DIGITS));
}

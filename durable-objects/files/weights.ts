const KiB = 1024;

/** What work weighs, in plain requests. One is about a millisecond, as the benchmark `neighbours` finds it. */
export const WEIGHTS = {
  write: (bytes: number): number => bytes / (8 * KiB),
  read: (bytes: number): number => bytes / (128 * KiB),
  /** `words` are those that are sought in the index one by one. */
  remove: (bytes: number, words: number): number => bytes / (16 * KiB) + words / 50,
  rows: (count: number): number => count / 400,
  roots: (count: number): number => count / 100,
  /** Looking up how often some files, of this many bytes together, hold each term of a query. */
  score: (bytes: number, terms: number): number => (bytes * terms) / (4096 * KiB),
  snippet: (bytes: number): number => 0.5 + bytes / (64 * KiB),
};

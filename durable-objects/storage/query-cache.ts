export type Key = string | number | undefined;

interface Answers {
  tables: string[];
  /** Null for a key that has no row. */
  rows: Map<Key, object | null>;
}

const MOST_KEYS = 100;

/**
 * The first rows of queries, each kept until a table that it reads may have changed. Every request asks for the same few
 * rows, and the alarm asks every job for its time after nearly every commit. No schema has a trigger or a cascade, so a
 * statement that changes a table names it.
 */
export class QueryCache {
  readonly #byQuery = new Map<string, Answers>();

  get(query: string, key: Key, ask: () => object | undefined): object | undefined {
    const { rows } = this.#byQuery.get(query) ?? this.#add(query);
    let row = rows.get(key);
    if (row === undefined) {
      if (rows.size >= MOST_KEYS) rows.clear();
      rows.set(key, (row = Object.freeze(ask()) ?? null));
    }
    return row ?? undefined;
  }

  /** Call it before any statement that may write. */
  noteWrite(statement: string): void {
    for (const { tables, rows } of this.#byQuery.values()) {
      // guard: write-drops-the-cached-rows-of-its-table
      if (rows.size > 0 && tables.some((table) => statement.includes(table))) rows.clear();
    }
  }

  forget(): void {
    for (const { rows } of this.#byQuery.values()) rows.clear();
  }

  #add(query: string): Answers {
    const answers = { tables: query.match(/(?<=(?:FROM|JOIN)\s+)\w+/g) ?? [], rows: new Map() };
    this.#byQuery.set(query, answers);
    return answers;
  }
}

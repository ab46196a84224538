interface Minimum {
  table: string;
  value: number | null;
}

/**
 * The answers to queries for the earliest time in a table, each kept until that table may have changed. The alarm asks
 * every job for one after nearly every commit, and a commit touches few tables. No schema has a trigger or a cascade,
 * so a statement that changes a table names it.
 */
export class Minimums {
  readonly #known = new Map<string, Minimum>();

  /** The query reads one table. */
  get(query: string, ask: () => number | null): number | null {
    const known = this.#known.get(query);
    if (known) return known.value;
    const value = ask();
    this.#known.set(query, { table: /FROM (\w+)/.exec(query)?.[1] ?? '', value });
    return value;
  }

  /** Call it before any statement runs. */
  note(statement: string): void {
    if (statement.startsWith('SELECT')) return;
    // guard: write-drops-the-minimums-of-its-table
    for (const [query, { table }] of this.#known) if (statement.includes(table)) this.#known.delete(query);
  }

  forget(): void {
    this.#known.clear();
  }
}

import type { Database } from './database.ts';

interface Contents {
  values: Readonly<Record<string, unknown>>;
  /** What the row holds, which lags `values` until they are stored. */
  storedText: string;
  isChanged: boolean;
}

/** All of an object's cells: read once, kept in memory, and stored as one row however many a transaction changes. */
export class CellRow {
  readonly #db: Database;
  #contents: Contents | undefined;

  constructor(db: Database) {
    this.#db = db;
  }

  get(name: string): unknown {
    return this.#loaded().values[name];
  }

  set(name: string, value: unknown): void {
    const { values, storedText } = this.#loaded();
    this.#contents = { values: { ...values, [name]: value }, storedText, isChanged: true };
  }

  store(): void {
    if (!this.#contents?.isChanged) return;
    const { values, storedText } = this.#contents;
    const text = JSON.stringify(values);
    if (text !== storedText) this.#db.run('UPDATE cells SET json = ?', text);
    this.#contents = { values, storedText: text, isChanged: false };
  }

  /** Returns the way back to how things stand now, for a transaction that rolls back. */
  mark(): () => void {
    const contents = this.#contents;
    return () => void (this.#contents = contents);
  }

  #loaded(): Contents {
    if (this.#contents) return this.#contents;
    const [storedText = ''] = this.#db.column<string>('SELECT json FROM cells');
    const values = JSON.parse(storedText) as Contents['values'];
    return (this.#contents = { values, storedText, isChanged: false });
  }
}

interface Contents {
  values: Readonly<Record<string, unknown>>;
  /** What the row holds, which lags `values` until they are stored. */
  storedText: string;
  isChanged: boolean;
}

/** All of an object's cells: read once, kept in memory, and stored as one row however many a transaction changes. */
export class CellRow {
  readonly #sql: SqlStorage;
  #contents: Contents | undefined;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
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
    if (text !== storedText) this.#sql.exec('UPDATE cells SET json = ?', text);
    this.#contents = { values, storedText: text, isChanged: false };
  }

  /** Returns the way back to how things stand now, for a transaction that rolls back. */
  mark(): () => void {
    const contents = this.#contents;
    return () => void (this.#contents = contents);
  }

  forget(): void {
    this.#contents = undefined;
  }

  #loaded(): Contents {
    if (this.#contents) return this.#contents;
    const storedText = this.#sql.exec<{ json: string }>('SELECT json FROM cells').one().json;
    const values = JSON.parse(storedText) as Contents['values'];
    return (this.#contents = { values, storedText, isChanged: false });
  }
}

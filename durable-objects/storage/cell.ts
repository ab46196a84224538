import type { Database } from './database.ts';

/** One named JSON value, for state of which an object has exactly one. */
export class Cell<Value> {
  readonly #db: Database;
  readonly #name: string;

  constructor(db: Database, name: string) {
    this.#db = db;
    this.#name = name;
  }

  get(): Value | undefined {
    const [text] = this.#db.column<string>('SELECT value FROM cells WHERE name = ?', this.#name);
    return text === undefined ? undefined : (JSON.parse(text) as Value);
  }

  /** For a cell that is written when its object is created. */
  require(): Value {
    const value = this.get();
    if (value === undefined) throw new Error(`the cell "${this.#name}" is missing`);
    return value;
  }

  /** Writing the value that is already there costs no row. */
  set(value: Value): void {
    this.#db.run(
      'INSERT INTO cells VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value WHERE value != excluded.value',
      this.#name,
      JSON.stringify(value),
    );
  }
}

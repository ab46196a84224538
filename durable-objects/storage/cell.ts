import type { Database } from './database.ts';

/** One small, named JSON value, for state of which an object has exactly one. Readers share it, so none may alter it. */
export class Cell<Value> {
  readonly #db: Database;
  readonly #name: string;

  constructor(db: Database, name: string) {
    this.#db = db;
    this.#name = name;
  }

  get(): Readonly<Value> | undefined {
    return this.#db.cells.get(this.#name) as Value | undefined;
  }

  /** For a cell that is written when its object is created. */
  require(): Readonly<Value> {
    const value = this.get();
    if (value === undefined) throw new Error(`the cell "${this.#name}" is missing`);
    return value;
  }

  /** Writing the value that is already there costs no row. */
  set(value: Value): void {
    this.#db.cells.set(this.#name, value);
    if (!this.#db.inTransaction) this.#db.cells.store();
  }

  /** For a job's note that it is done, which is safe to lose. Such notes share one write as the alarm ends. */
  note(value: Value): void {
    this.#db.cells.set(this.#name, value);
  }
}

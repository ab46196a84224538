import { LIMITS, OBJECT_BYTES } from '../../src/contract/limits.ts';
import { CellRow } from './cell-row.ts';
import { type Key, QueryCache } from './query-cache.ts';

/** The SQL that takes a schema from one version to the next. Released steps are never edited: append one. */
export type Migrations = readonly string[];

type Binding = SqlStorageValue | Uint8Array;

/** An object's SQLite database. It has no tables, and so costs nothing, until `create` is called. */
export class Database {
  readonly cells: CellRow;
  /** Past this size, only what takes something back may write. */
  readonly mostBytes: number;
  /** Whether it was found at an earlier version. */
  readonly wasMigrated: boolean;
  readonly #storage: DurableObjectStorage;
  readonly #schemas: Record<string, Migrations>;
  readonly #cache = new QueryCache();
  #exists: boolean;
  #depth = 0;
  #writes = 0;
  #measured = { atMs: -Infinity, bytes: 0 };

  constructor(storage: DurableObjectStorage, schemas: Record<string, Migrations>, objectGb?: number) {
    this.mostBytes = (OBJECT_BYTES * (objectGb || LIMITS.objectGb)) / LIMITS.objectGb;
    this.#storage = storage;
    this.cells = new CellRow(storage.sql);
    this.#schemas = schemas;
    this.#exists = this.has("SELECT 1 FROM sqlite_master WHERE name = 'schema_versions'");
    this.wasMigrated = this.#exists && this.transaction(() => this.#migrate());
  }

  get exists(): boolean {
    return this.#exists;
  }

  get inTransaction(): boolean {
    return this.#depth > 0;
  }

  get bytes(): number {
    return this.#storage.sql.databaseSize;
  }

  /** The size as of this second. Measuring costs as much as a query, which is too much for every message. */
  get recentBytes(): number {
    const atMs = Date.now();
    if (Math.abs(atMs - this.#measured.atMs) >= 1000) this.#measured = { atMs, bytes: this.bytes };
    return this.#measured.bytes;
  }

  /** Call it inside a transaction, so that a refusal leaves no tables behind. */
  create(): void {
    this.run('CREATE TABLE schema_versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID');
    this.#migrate();
    this.#exists = true;
  }

  transaction<T>(work: () => T): T {
    const existed = this.#exists;
    const writes = this.#writes;
    const restoreCells = this.cells.mark();
    this.#depth++;
    try {
      return this.#storage.transactionSync(() => {
        const value = work();
        if (this.#depth === 1) this.cells.store();
        return value;
      });
    } catch (thrown) {
      this.#exists = existed;
      restoreCells();
      // guard: rollback-drops-the-cached-rows
      if (this.#writes !== writes) this.#cache.forget();
      throw thrown;
    } finally {
      this.#depth--;
    }
  }

  run(query: string, ...bindings: Binding[]): void {
    this.#exec(query, bindings);
  }

  all<Row>(query: string, ...bindings: Binding[]): Row[] {
    return this.#exec(query, bindings).toArray() as Row[];
  }

  first<Row>(query: string, ...bindings: Binding[]): Row | undefined {
    return this.all<Row>(query, ...bindings)[0];
  }

  /** Like `first`, for a row that is often read and seldom changed. Its query is fixed, and has FROM or JOIN before each table. */
  cached<Row>(query: string, key?: Key): Readonly<Row> | undefined {
    const ask = (): object | undefined => (key === undefined ? this.first(query) : this.first(query, key));
    return this.#cache.get(query, key, ask) as Row | undefined;
  }

  /** For a query of one column. */
  column<Value extends SqlStorageValue>(query: string, ...bindings: Binding[]): Value[] {
    return this.all<Record<string, Value>>(query, ...bindings).flatMap((row) => Object.values(row));
  }

  /** For a query of one column that holds JSON. */
  parsed<Value>(query: string, ...bindings: Binding[]): Value[] {
    return this.column<string>(query, ...bindings).map((text) => JSON.parse(text) as Value);
  }

  /** The one value of the first row, or null if there is none. */
  number(query: string, ...bindings: Binding[]): number | null {
    return this.column<number | null>(query, ...bindings)[0] ?? null;
  }

  /** For a job's `dueMs`: a cached query for the least value in a table. */
  minimum(query: string): number | null {
    return Object.values(this.cached<Record<string, number | null>>(query) ?? {})[0] ?? null;
  }

  has(query: string, ...bindings: Binding[]): boolean {
    return this.number(`SELECT EXISTS (${query})`, ...bindings) === 1;
  }

  hasCached(query: string, key?: Key): boolean {
    return this.cached(query, key) !== undefined;
  }

  /**
   * The first rows that fit in `mostBytes`, and at least one, so that a batch always advances. The query needs a LIMIT:
   * it is read to its end, since a cursor that is left open keeps SQLite from emptying the write-ahead log.
   */
  batch<Row>(mostBytes: number, sizeOf: (row: Row) => number, query: string, ...bindings: Binding[]): Row[] {
    let bytes = 0;
    return this.all<Row>(query, ...bindings).filter(
      (row, index) => (bytes += sizeOf(row)) <= mostBytes || index === 0,
    );
  }

  /** Drops every table, and frees the storage. */
  async deleteAll(): Promise<void> {
    this.#exists = false;
    this.cells.forget();
    this.#cache.forget();
    await this.#storage.deleteAll();
  }

  #exec(query: string, bindings: Binding[]): SqlStorageCursor<Record<string, SqlStorageValue>> {
    if (!query.startsWith('SELECT')) {
      this.#writes++;
      this.#cache.noteWrite(query);
    }
    return this.#storage.sql.exec(query, ...bindings);
  }

  #migrate(): boolean {
    let hasChanged = false;
    for (const [name, steps] of Object.entries(this.#schemas)) {
      const version = this.number('SELECT version FROM schema_versions WHERE name = ?', name) ?? 0;
      if (version > steps.length) {
        throw new Error(
          `the ${name} schema is at version ${version}, and this release knows only ${steps.length}`,
        );
      }
      if (version === steps.length) continue;
      for (const step of steps.slice(version)) this.run(step);
      this.run('INSERT OR REPLACE INTO schema_versions VALUES (?, ?)', name, steps.length);
      hasChanged = true;
    }
    return hasChanged;
  }
}

/** For a query that runs with every message. Given a bare `LIMIT ?`, SQLite compiles the statement again each time. */
export const LIMIT = 'LIMIT +?';

/** Matches a column against a list bound as one JSON array: SQLite here binds only 100 parameters. */
export const IN_LIST = 'IN (SELECT value FROM json_each(?))';

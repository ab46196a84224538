import { timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Upstream } from '../../src/contract/tools.ts';
import type { Database } from '../storage/database.ts';
import { type Filter, toPage, where } from '../storage/pages.ts';

export interface NewUpstream extends Omit<Upstream, 'createdAt' | 'updatedAt'> {
  /** Stands for one server. Tasks and rounds hold it, so that they never follow the name to another URL. */
  id: string;
  sealedHeaders: string;
}

export type StoredUpstream = NewUpstream & Upstream;

export const upstreamView = ({ id: _id, sealedHeaders: _sealed, ...upstream }: StoredUpstream): Upstream =>
  upstream;

export class Upstreams {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  put(upstream: NewUpstream, nowMs: number): StoredUpstream {
    const before = this.find(upstream.name);
    if (!before && (this.#db.number('SELECT count(*) FROM upstreams') ?? 0) >= LIMITS.upstreamsPerWorkspace)
      refuse('limit_reached', `The workspace already has ${LIMITS.upstreamsPerWorkspace} upstreams.`);
    const stored = {
      ...upstream,
      id: before?.url === upstream.url ? before.id : upstream.id,
      createdAt: before?.createdAt ?? timeText(nowMs),
      updatedAt: timeText(nowMs),
    };
    this.#db.run('INSERT OR REPLACE INTO upstreams VALUES (?, ?)', upstream.name, JSON.stringify(stored));
    return stored;
  }

  /** Whether it was there. */
  remove(name: string): boolean {
    return this.#db.all('DELETE FROM upstreams WHERE name = ? RETURNING name', name).length > 0;
  }

  find(name: string): StoredUpstream | undefined {
    return this.all(name)[0];
  }

  all(name?: string): StoredUpstream[] {
    return this.#select(['name = ?', name]);
  }

  list({ limit, after }: PageQuery): Page<Upstream> {
    return toPage(this.#select(['name > ?', after]), limit, ({ name }) => name, upstreamView);
  }

  #select(filter: Filter): StoredUpstream[] {
    const [clause, ...bindings] = where(filter);
    return this.#db
      .column<string>(`SELECT upstream FROM upstreams WHERE ${clause} ORDER BY name`, ...bindings)
      .map((text) => JSON.parse(text) as StoredUpstream);
  }
}

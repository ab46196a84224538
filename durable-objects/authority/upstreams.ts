import { timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { type Page, type PageQuery, refuseField } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Upstream } from '../../src/contract/upstreams.ts';
import { mintId } from '../../src/crypto/ids.ts';
import { loginAfter } from '../../src/upstream/login/settings.ts';
import type { Endpoint } from '../../src/upstream/talk.ts';
import { IN_LIST } from '../storage/database.ts';
import { type Filter, toPage, where } from '../storage/pages.ts';
import { PrunedTable } from '../storage/store.ts';
import { type NewUpstream, settingsOf, type StoredUpstream, upstreamView } from './protocol.ts';

const REMOVED_KEPT_MS = LIMITS.owedCancelSeconds * 1000;

/** The upstreams, and for a day the address and sealed headers of one that was removed or moved. */
export class Upstreams extends PrunedTable {
  protected readonly retention = { table: 'removed_upstreams', from: 'until_ms', keptMs: 0 };

  /** What was known of the server goes, since another address or other headers may lead to other tools. */
  put(upstream: NewUpstream, nowMs: number): StoredUpstream {
    const before = this.find(upstream.name);
    if (!before && (this.db.number('SELECT count(*) FROM upstreams') ?? 0) >= LIMITS.upstreamsPerWorkspace)
      refuse('limit_reached', `The workspace already has ${LIMITS.upstreamsPerWorkspace} upstreams.`);
    const login = loginAfter(before, upstream, mintId('login'));
    if (login && upstream.headerNames.some((name) => /^authorization$/i.test(name)))
      refuseField('headers', 'must not hold Authorization while oauth is set');
    if (before?.url !== upstream.url) this.remove(upstream.name, nowMs);
    return this.save({
      ...upstream,
      ...settingsOf(upstream, before && settingsOf(before)),
      login,
      awaitsOffer:
        login && (before?.pin ? upstream.pin !== false && before.awaitsOffer : upstream.awaitsOffer),
      id: before?.url === upstream.url ? before.id : upstream.id,
      createdAt: before?.createdAt ?? timeText(nowMs),
      updatedAt: timeText(nowMs),
    });
  }

  save(upstream: StoredUpstream): StoredUpstream {
    const { name, lists = [] } = upstream;
    this.db.run('INSERT OR REPLACE INTO upstreams VALUES (?, ?)', name, JSON.stringify(upstream));
    const kept = JSON.stringify(lists.map(({ digest }) => digest));
    this.db.run(`DELETE FROM upstream_lists WHERE upstream = ? AND digest NOT ${IN_LIST}`, name, kept);
    return upstream;
  }

  addList(name: string, digest: string, gzip: Uint8Array): void {
    this.db.run('INSERT OR IGNORE INTO upstream_lists VALUES (?, ?, ?)', name, digest, gzip);
  }

  findList(name: string, digest: string): ArrayBuffer | null {
    const query = 'SELECT gzip FROM upstream_lists WHERE upstream = ? AND digest = ?';
    return this.db.column<ArrayBuffer>(query, name, digest)[0] ?? null;
  }

  /** Whether it was there. */
  remove(name: string, nowMs: number): boolean {
    const keep =
      "INSERT INTO removed_upstreams SELECT upstream ->> 'id', ?, upstream FROM upstreams WHERE name = ?";
    this.db.run(keep, nowMs + REMOVED_KEPT_MS, name);
    this.db.run('DELETE FROM upstream_lists WHERE upstream = ?', name);
    return this.db.all('DELETE FROM upstreams WHERE name = ? RETURNING name', name).length > 0;
  }

  endpoint(id: string, owedMs: number): Endpoint | null {
    // guard: removed-upstream-hears-what-was-owed
    const [upstream = null] = this.db.parsed<Endpoint>(
      `SELECT upstream FROM upstreams WHERE upstream ->> 'id' = ?1
       UNION ALL SELECT upstream FROM removed_upstreams WHERE id = ?1 AND until_ms >= ?2`,
      id,
      owedMs + REMOVED_KEPT_MS,
    );
    return upstream;
  }

  find(name: string): StoredUpstream | undefined {
    return this.all(name)[0];
  }

  all(name?: string): StoredUpstream[] {
    return this.#select(['name = ?', name]);
  }

  list({ limit, after }: PageQuery): Page<Upstream> {
    return toPage(this.#select(['name > ?', after]), limit, 'name', upstreamView);
  }

  #select(filter: Filter): StoredUpstream[] {
    const [clause, ...bindings] = where(filter);
    return this.db.parsed(`SELECT upstream FROM upstreams WHERE ${clause} ORDER BY name`, ...bindings);
  }
}

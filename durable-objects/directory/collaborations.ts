import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Collaboration } from '../../src/contract/sessions.ts';
import { BATCH } from '../storage/batches.ts';
import type { Database } from '../storage/database.ts';
import { rowAfter, toPage } from '../storage/pages.ts';

export interface StoredCollaboration extends Pick<Collaboration, 'id' | 'name' | 'status'> {
  createdMs: number;
  expiresMs: number | null;
}

const SELECT =
  'SELECT n, id, name, status, created_ms AS createdMs, expires_ms AS expiresMs FROM collaborations';

export const collaborationView = ({
  id,
  name,
  status,
  createdMs,
  expiresMs,
}: StoredCollaboration): Collaboration => ({
  id,
  name,
  status,
  createdAt: timeText(createdMs),
  expiresAt: timeOrNull(expiresMs),
});

export class Collaborations {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add({ id, name, status, createdMs, expiresMs }: StoredCollaboration): void {
    const insert =
      'INSERT OR IGNORE INTO collaborations (id, name, status, created_ms, expires_ms) VALUES (?, ?, ?, ?, ?)';
    this.#db.run(insert, id, name, status, createdMs, expiresMs);
  }

  require(id: string): StoredCollaboration {
    return (
      this.#db.first<StoredCollaboration>(`${SELECT} WHERE id = ?`, id) ??
      refuse('not_found', 'There is no such collaboration.')
    );
  }

  setStatus(id: string, status: Collaboration['status']): void {
    this.#db.run('UPDATE collaborations SET status = ? WHERE id = ?', status, id);
  }

  overdue(nowMs: number): (StoredCollaboration & { expiresMs: number })[] {
    return this.#db.all(
      `${SELECT} WHERE status = 'active' AND expires_ms <= ? ORDER BY expires_ms LIMIT ${BATCH.rows}`,
      nowMs,
    );
  }

  nextExpiryMs(): number | null {
    return this.#db.number("SELECT min(expires_ms) FROM collaborations WHERE status = 'active'");
  }

  list(query: PageQuery): Page<Collaboration> {
    const rows = this.#db.all<StoredCollaboration & { n: number }>(
      `${SELECT} WHERE n > ? ORDER BY n LIMIT ?`,
      rowAfter(query),
      query.limit + 1,
    );
    return toPage(rows, query.limit, (row) => row.n, collaborationView);
  }
}

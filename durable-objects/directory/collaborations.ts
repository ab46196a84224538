import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Collaboration } from '../../src/contract/sessions.ts';
import { BATCH } from '../storage/batches.ts';
import { pageByRow } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';

export interface StoredCollaboration extends Pick<Collaboration, 'id' | 'name' | 'status'> {
  createdMs: number;
  expiresMs: number | null;
}

const SELECT =
  'SELECT n, id, name, status, created_ms AS createdMs, expires_ms AS expiresMs FROM collaborations';

export const collaborationView = ({ id, name, status, ...times }: StoredCollaboration): Collaboration => ({
  id,
  name,
  status,
  createdAt: timeText(times.createdMs),
  expiresAt: timeOrNull(times.expiresMs),
});

export class Collaborations extends Store {
  /** False if it was there already. */
  add({ id, name, status, createdMs, expiresMs }: StoredCollaboration): boolean {
    const insert =
      'INSERT OR IGNORE INTO collaborations (id, name, status, created_ms, expires_ms) VALUES (?, ?, ?, ?, ?) RETURNING n';
    return this.db.number(insert, id, name, status, createdMs, expiresMs) !== null;
  }

  require(id: string): StoredCollaboration {
    return (
      this.db.first<StoredCollaboration>(`${SELECT} WHERE id = ?`, id) ??
      refuse('not_found', 'There is no such collaboration.')
    );
  }

  setStatus(id: string, status: Collaboration['status']): void {
    this.db.run('UPDATE collaborations SET status = ? WHERE id = ?', status, id);
  }

  overdue(nowMs: number): (StoredCollaboration & { expiresMs: number })[] {
    return this.db.all(
      `${SELECT} WHERE status = 'active' AND expires_ms <= ? ORDER BY expires_ms LIMIT ${BATCH.rows}`,
      nowMs,
    );
  }

  nextExpiryMs(): number | null {
    return this.db.minimum("SELECT min(expires_ms) FROM collaborations WHERE status = 'active'");
  }

  list(query: PageQuery): Page<Collaboration> {
    return pageByRow(this.db, SELECT, query, collaborationView);
  }
}

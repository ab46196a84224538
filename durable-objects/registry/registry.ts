import { timeText } from '../../src/contract/fields.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { ok, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Env } from '../env.ts';
import { rowAfter, toPage } from '../storage/pages.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';

const SCHEMA = [
  'CREATE TABLE workspaces (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, created_ms INTEGER NOT NULL)',
];

/** The list of a deployment's workspaces, since a Worker cannot enumerate objects. Only the admin's calls read it. */
export class Registry extends StoredObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'registry',
      schema: SCHEMA,
      whenAbsent: refusal('not_found', 'There are no workspaces.'),
    });
  }

  add({ id, name, createdAt }: Workspace): Result<void> {
    const insert = 'INSERT OR IGNORE INTO workspaces (id, name, created_ms) VALUES (?, ?, ?)';
    return this.establish(null, () => this.db.run(insert, id, name, Date.parse(createdAt)));
  }

  has(id: string): Result<boolean> {
    return ok(this.db.exists && this.db.has('SELECT 1 FROM workspaces WHERE id = ?', id));
  }

  list(query: PageQuery): Result<Page<Workspace>> {
    if (!this.db.exists) return ok({ items: [], next: null });
    return this.read(() =>
      toPage(
        this.db.all<{ n: number; id: string; name: string; createdMs: number }>(
          'SELECT n, id, name, created_ms AS createdMs FROM workspaces WHERE n > ? ORDER BY n LIMIT ?',
          rowAfter(query),
          query.limit + 1,
        ),
        query.limit,
        (row) => row.n,
        ({ id, name, createdMs }) => ({ id, name, createdAt: timeText(createdMs) }),
      ),
    );
  }

  protected chores(): Chore[] {
    return [];
  }
}

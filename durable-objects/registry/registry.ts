import { timeText } from '../../src/contract/fields.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { ok, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import { pageByRow } from '../storage/pages.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import type { RegistryProtocol } from './protocol.ts';

const SCHEMA = [
  'CREATE TABLE workspaces (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, created_ms INTEGER NOT NULL)',
];

/** The list of a deployment's workspaces, since a Worker cannot enumerate objects. Only the admin's calls read it. */
export class Registry extends StoredObject implements Served<RegistryProtocol> {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'registry',
      schema: SCHEMA,
      whenAbsent: refusal('not_found', 'There are no workspaces.'),
    });
  }

  add({ id, name, createdAt }: Workspace): Result<void> {
    const insert = 'INSERT OR IGNORE INTO workspaces (id, name, created_ms) VALUES (?, ?, ?)';
    return this.transaction(EVEN_IF_EMPTY, () => this.db.run(insert, id, name, Date.parse(createdAt)));
  }

  has(id: string): Result<boolean> {
    return ok(this.db.exists && this.db.has('SELECT 1 FROM workspaces WHERE id = ?', id));
  }

  list(query: PageQuery): Result<Page<Workspace>> {
    if (!this.db.exists) return ok({ items: [], next: null });
    const select = 'SELECT n, id, name, created_ms AS createdMs FROM workspaces';
    const view = ({ id, name, createdMs }: Workspace & { createdMs: number }): Workspace => ({
      id,
      name,
      createdAt: timeText(createdMs),
    });
    return this.read(() => pageByRow(this.db, select, query, view));
  }

  protected alarmJobs(): AlarmJob[] {
    return [];
  }
}

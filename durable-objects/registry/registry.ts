import { timeText } from '../../src/contract/fields.ts';
import { type Page, type PageQuery, refuseField } from '../../src/contract/operation.ts';
import { ok, refusal, refuse, type Result } from '../../src/contract/refusals.ts';
import type { ListedWorkspace, Workspace } from '../../src/contract/workspaces.ts';
import { waitAtMost } from '../../src/upstream/waiting.ts';
import type { Env } from '../env.ts';
import { DEADLINES_MS, Objects } from '../objects.ts';
import type { Served } from '../remote.ts';
import { DAY_MS } from '../retention.ts';
import { Cell } from '../storage/cell.ts';
import { cleanedMsOf, Ended } from '../storage/ended.ts';
import { pageByRow } from '../storage/pages.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { deleteWorkspace } from './deletion.ts';
import type { RegistryProtocol } from './protocol.ts';
import { REGISTRY_SCHEMA } from './schema.ts';

const NO_SUCH_WORKSPACE = refusal('not_found', 'There is no such workspace.');

/** The list of a deployment's workspaces, since a Worker cannot enumerate objects. It also sees their deletion through. */
export class Registry extends StoredObject implements Served<RegistryProtocol> {
  readonly #ended = new Ended(this.db);
  readonly #cleaning = this.openCleaning(this.#ended, {
    deleteObjects: (id) => deleteWorkspace(this.#objectsOf(id)),
    // Long enough for whoever asked to hear that it is complete.
    lineKeptMs: DAY_MS,
    dropLine: (id) => (this.db.run('DELETE FROM workspaces WHERE id = ?', id), true),
  });
  readonly #outbox = this.openOutbox<{ wake: string }>(async ({ wake: id }) => {
    const { authority, directory } = this.#objectsOf(id);
    if (this.#isActive(id)) await Promise.all([authority.getWorkspace(), directory.listBars({ limit: 1 })]);
  });

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, { name: 'registry', schema: REGISTRY_SCHEMA, whenAbsent: NO_SUCH_WORKSPACE });
  }

  getJurisdiction(claim?: string): Result<string | null> {
    const first = new Cell<string>(this.db, 'first jurisdiction');
    if (this.db.exists) return ok(first.get() ?? '');
    return claim === undefined ? ok(null) : this.transaction(EVEN_IF_EMPTY, () => (first.set(claim), claim));
  }

  add({ id, name, createdAt }: Workspace): Result<void> {
    const insert = 'INSERT OR IGNORE INTO workspaces (id, name, created_ms) VALUES (?, ?, ?)';
    return this.transaction(EVEN_IF_EMPTY, () => this.db.run(insert, id, name, Date.parse(createdAt)));
  }

  has(id: string): Result<boolean> {
    return ok(this.db.exists && this.#isActive(id));
  }

  list(query: PageQuery): Result<Page<ListedWorkspace>> {
    if (!this.db.exists) return ok({ items: [], next: null });
    const select = 'SELECT n, id, name, created_ms AS createdMs FROM workspaces';
    const view = ({ id, name, createdMs }: Workspace & { createdMs: number }): ListedWorkspace => ({
      id,
      name,
      createdAt: timeText(createdMs),
      status: this.#ended.has(id) ? 'deleting' : 'active',
    });
    return this.read(() => pageByRow(this.db, select, query, view, [`${cleanedMsOf('workspaces')} IS NULL`]));
  }

  async remove(id: string, name: string): Promise<Result<boolean>> {
    const begun = this.transaction(({ nowMs }) => {
      const [known = refuse(NO_SUCH_WORKSPACE)] = this.db.column<string>(
        'SELECT name FROM workspaces WHERE id = ?',
        id,
      );
      // guard: deletion-needs-the-name
      if (name !== known) refuseField('confirm', "is not the workspace's name, so nothing was deleted");
      this.#ended.add(id, nowMs);
    });
    if (!begun.ok) return begun;
    await waitAtMost(DEADLINES_MS.betweenObjects, this.#cleaning.advance(id));
    return ok(!this.#ended.has(id) || this.#ended.cleanedMs(id) !== null);
  }

  protected alarmJobs(): AlarmJob[] {
    return [this.#cleaning, this.#outbox];
  }

  #isActive(id: string): boolean {
    return this.db.has('SELECT 1 FROM workspaces WHERE id = ?', id) && !this.#ended.has(id);
  }

  #objectsOf(workspace: string): Objects {
    return new Objects(this.env, workspace, DEADLINES_MS.betweenObjects);
  }
}

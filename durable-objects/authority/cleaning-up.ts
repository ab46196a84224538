import type { AuditContext } from '../../src/contract/audit-context.ts';
import { ok, type Result } from '../../src/contract/refusals.ts';
import { lineKeptMs } from '../retention.ts';
import { CLEANED_AFTER_MS } from '../storage/ended.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { Announcing } from './announcing.ts';
import { Leftovers } from './leftovers.ts';
import { beginDeletion, haltBatch, removeUpstreams } from './workspace-deletion.ts';

/** The authority's part in deleting what has ended: halted agents, ended delegations, and its whole workspace. */
export abstract class CleaningUp extends Announcing {
  readonly #leftovers = new Leftovers(this.db);
  readonly #cleaning = this.openCleaning(this.stores.ended, {
    deleteObjects: (id) => this.#deleteObjectsOf(id),
    whenDeleted: (id) => {
      if (this.stores.agents.require(id).spawnedBy !== null) this.stores.counts.remove('agents', id);
    },
    lineKeptMs: lineKeptMs(this.env),
    dropLine: (id) => (this.#leftovers.dropAgent(id), true),
  });

  async haltAll(audit: AuditContext): Promise<Result<boolean>> {
    if (!this.db.exists) return ok(true);
    const begun = this.transaction((stores) => beginDeletion(stores, audit));
    if (!begun.ok) return begun;
    const hasNoneLiving = this.stores.agents.lastLiving(1).length === 0;
    return ok((await this.outbox.deliverUnder('')) && hasNoneLiving);
  }

  async deleteAgents(): Promise<Result<boolean>> {
    if (!this.db.exists) return ok(true);
    if (!(await this.#cleaning.deleteAllNow())) return ok(false);
    // Only now, since until then an agent may have had work to cancel at an upstream.
    const removed = this.transaction(removeUpstreams);
    return removed.ok ? ok(await this.outbox.deliverUnder('')) : removed;
  }

  protected override alarmJobs(): AlarmJob[] {
    const { agents, deletion } = this.stores;
    const keptMs = CLEANED_AFTER_MS + lineKeptMs(this.env);
    return [
      ...super.alarmJobs(),
      this.#cleaning,
      {
        name: 'ended delegations',
        dueMs: () => this.#leftovers.nextDelegationMs(keptMs),
        run: (nowMs) => this.transaction(() => this.#leftovers.dropDelegations(nowMs - keptMs)),
      },
      {
        name: 'workspace deletion',
        dueMs: () => (deletion.get() && agents.lastLiving(1).length > 0 ? 0 : null),
        run: () => this.transaction(haltBatch),
      },
    ];
  }

  async #deleteObjectsOf(agent: string): Promise<boolean> {
    const { objects } = this;
    const keys = this.#leftovers.keysOf(agent);
    const keyIds = keys.map(({ id }) => id);
    if (!(await objects.directory.forgetParty(agent, keyIds))) return false;
    if (keys.some(({ runId }) => runId !== null)) await objects.files.releaseKeys(keyIds);
    const deleted = await Promise.all([
      objects.inbox(agent).deleteForGood(),
      objects.agent(agent).deleteForGood(),
    ]);
    return deleted.every(Boolean);
  }
}

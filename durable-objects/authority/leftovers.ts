import { tagOf } from '../../src/crypto/run-ids.ts';
import { BATCH } from '../storage/batches.ts';
import { IN_LIST } from '../storage/database.ts';
import { FamilyCounts } from '../storage/family-counts.ts';
import { Store } from '../storage/store.ts';
import { TOPICS } from './announcements.ts';
import { NEVER, TREE } from './grants.ts';
import type { StoredKey } from './keys.ts';

/** So that each run of the alarm finds many. */
const SLACK_MS = 3_600_000;

/** Drops the rows that ended agents and delegations leave in the authority's other stores. */
export class Leftovers extends Store {
  readonly #counts = new FamilyCounts(this.db);

  keysOf(agent: string): Pick<StoredKey, 'id' | 'runId'>[] {
    return this.db.all('SELECT id, run_id AS runId FROM keys WHERE agent = ?', agent);
  }

  /** Its id stays taken. Its tag stays too, since a run that it began may go on without it, and must stay stoppable. */
  dropAgent(id: string): void {
    this.#dropGrants(this.db.column('SELECT id FROM grants WHERE subject = ?', id));
    const ownConnections = `SELECT count(*) FROM keys WHERE connection IS NOT NULL
      AND made_under IN (SELECT id FROM keys WHERE agent = ?)`;
    this.#counts.remove('connections', id, this.db.number(ownConnections, id) ?? 0);
    this.db.run('DELETE FROM keys WHERE agent = ?', id);
    this.db.run('DELETE FROM agents WHERE id = ?', id);
    // guard: dropped-agents-id-stays-taken
    this.db.run('INSERT INTO retired_agents VALUES (?, ?)', tagOf(id), id);
  }

  nextDelegationMs(keptMs: number): number | null {
    const endsMs = this.db.minimum('SELECT min(ends_ms) FROM grants WHERE issuer IS NOT NULL') ?? NEVER;
    return endsMs === NEVER ? null : endsMs + keptMs + SLACK_MS;
  }

  dropDelegations(endedByMs: number): void {
    const due = `SELECT id FROM grants WHERE issuer IS NOT NULL AND ends_ms <= ? ORDER BY ends_ms LIMIT ${BATCH.rows}`;
    this.#dropGrants(this.db.column(due, endedByMs));
  }

  /** With all that was delegated from them, which ended no later, so that no chain is left without its start. */
  #dropGrants(ids: string[]): void {
    const dropped = this.db.all<{ id: string; issuer: string | null }>(
      `${TREE} DELETE FROM grants WHERE id IN tree RETURNING id, issuer`,
      JSON.stringify(ids),
      0,
    );
    for (const { issuer } of dropped) if (issuer !== null) this.#counts.remove('delegations', issuer);
    const topics = dropped.map(({ id }) => TOPICS.grant(id));
    this.db.run(`DELETE FROM withdrawals WHERE topic ${IN_LIST}`, JSON.stringify(topics));
  }
}

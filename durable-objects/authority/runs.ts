import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { RUN_STOPPED, type Work } from '../../src/contract/runs.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import { PrunedTable } from '../storage/store.ts';
import { requireSpace } from './space.ts';

/** Whom a stop concerns. It is settled in the transaction that stops the run, since nothing can join after that. */
export interface StoredStop extends RunStop {
  agents: string[];
  halted: string[];
  grants: string[];
}

/** Which agents have joined which run, and the runs that are stopped, which are kept for good. */
export class Runs extends PrunedTable {
  protected readonly retention = { table: 'joins', from: 'at_ms', keptMs: LIMITS.runSeconds * 1000 };

  join(runId: string, agent: string, nowMs: number): void {
    requireSpace(this.db);
    this.db.run('INSERT OR REPLACE INTO joins VALUES (?, ?)', `${runId}/${agent}`, nowMs);
  }

  /** Without the agent that began it, unless that has joined it again. */
  joiners(runId: string): string[] {
    return this.db.column(
      "SELECT substr(id, length(?1) + 2) FROM joins WHERE id > ?1 || '/' AND id < ?1 || '0'",
      runId,
    );
  }

  isStopped(runId: string | null | undefined): boolean {
    return Boolean(runId) && this.db.has('SELECT 1 FROM stopped_runs WHERE id = ?', runId ?? '');
  }

  findStop(runId: string): StoredStop | undefined {
    const [stop] = this.db.parsed<StoredStop>('SELECT stop FROM stopped_runs WHERE id = ?', runId);
    return (
      stop && { ...stop, agents: this.db.column('SELECT agent FROM stopped_work WHERE run_id = ?', runId) }
    );
  }

  requireUnstopped(runId: string | null | undefined): void {
    // guard: authority-refuses-a-stopped-run
    if (this.isStopped(runId)) refuse(RUN_STOPPED);
  }

  /** Nothing bounds how many agents a long run has had, so each gets a row. */
  putStop({ agents, ...stop }: StoredStop): void {
    this.db.run('INSERT OR REPLACE INTO stopped_runs VALUES (?, ?)', stop.id, JSON.stringify(stop));
    for (const agent of agents)
      this.db.run('INSERT OR IGNORE INTO stopped_work VALUES (?, ?, NULL)', stop.id, agent);
  }

  noteWork(runId: string, agent: string, work: Work): void {
    const update = 'UPDATE stopped_work SET work = coalesce(work, ?) WHERE run_id = ? AND agent = ?';
    this.db.run(update, JSON.stringify(work), runId, agent);
  }

  work(runId: string): Work[] {
    return this.db.parsed('SELECT work FROM stopped_work WHERE run_id = ? AND work IS NOT NULL', runId);
  }
}

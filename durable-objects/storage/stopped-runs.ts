import { LIMITS } from '../../src/contract/limits.ts';
import { PrunedTable } from './store.ts';

/** The runs that an object knows to be stopped, each with what the stop found there. */
export class StoppedRuns<Found> extends PrunedTable {
  protected readonly retention = {
    table: 'stopped_runs',
    from: 'at_ms',
    keptMs: LIMITS.keptSeconds.unreadReply * 1000,
  };

  find(id: string | null | undefined): Found | undefined {
    const row = id && this.db.cached<{ stop: string }>('SELECT stop FROM stopped_runs WHERE id = ?', id);
    return row ? (JSON.parse(row.stop) as Found) : undefined;
  }

  add(id: string, found: Found, nowMs: number): Found {
    this.db.run('INSERT INTO stopped_runs VALUES (?, ?, ?)', id, nowMs, JSON.stringify(found));
    return found;
  }
}

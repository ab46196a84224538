import type { SessionTerms } from '../../src/transport/lease.ts';
import { addMail, type MailFound, NONE_FOUND, type RunStop } from '../../src/transport/recall.ts';
import type { Database } from '../storage/database.ts';
import type { Outbox } from '../storage/outbox.ts';
import { Store } from '../storage/store.ts';
import { UNCLEANED } from './sessions.ts';

/** The order to one session to stop a run. */
export interface Recall {
  sessionId: string;
  stop: RunStop;
}

/** Far longer than a request that was admitted before a stop can be on its way. */
const LATE_SEND_MS = 3_600_000;

export const recallsOf = (runId: string): string => `run/${runId}/`;

/** Stopped runs, the agents that had joined them, and what was found in those agents' sessions. */
export class Runs extends Store {
  readonly #outbox: Pick<Outbox<Recall>, 'add'>;

  constructor(db: Database, outbox: Pick<Outbox<Recall>, 'add'>) {
    super(db);
    this.#outbox = outbox;
  }

  /** A session that has been cleaned holds no mail. Those that an agent receives on hold its replies. */
  sessionsOf(agents: string[]): string[] {
    return this.db.column(
      `SELECT id FROM sessions WHERE (sender IN (SELECT value FROM json_each(?1)) OR recipient IN (SELECT value FROM json_each(?1)))
         AND ${UNCLEANED[0]}`,
      JSON.stringify(agents),
    );
  }

  stop(stop: RunStop, agents: string[], nowMs: number): void {
    this.db.run(
      'INSERT OR IGNORE INTO stopped_runs SELECT ?, value, ? FROM json_each(?)',
      stop.id,
      nowMs,
      JSON.stringify(agents),
    );
    // Orders may come in any order, so one that erases less must not replace one that erases more.
    for (const sessionId of this.sessionsOf(agents))
      this.#outbox.add(`${recallsOf(stop.id)}${stop.eraseFromMs ?? ''}/${sessionId}`, { sessionId, stop });
  }

  isStopped(id: string | undefined): boolean {
    return id !== undefined && this.db.has('SELECT 1 FROM stopped_runs WHERE id = ?', id);
  }

  /**
   * The stops that a session is told of with its terms: those from just before its birth, whose sends may still be on
   * their way, and with a halt those that may be its cause.
   */
  justStopped({ from, to, createdMs, ending }: SessionTerms, nowMs: number): string[] {
    const query = 'SELECT DISTINCT id FROM stopped_runs WHERE agent IN (?, ?) AND at_ms BETWEEN ? AND ?';
    return this.db.column(
      query,
      from,
      to,
      nowMs - LATE_SEND_MS,
      ending?.way === 'halted' ? nowMs : createdMs,
    );
  }

  noteFound({ sessionId, stop }: Recall, found: MailFound): void {
    if (found.stopped + found.handedTo.length > 0)
      this.db.run(
        'INSERT OR IGNORE INTO recalled_mail VALUES (?, ?, ?)',
        stop.id,
        sessionId,
        JSON.stringify(found),
      );
  }

  found(runId: string): MailFound {
    return this.db
      .parsed<MailFound>('SELECT found FROM recalled_mail WHERE run_id = ?', runId)
      .reduce(addMail, NONE_FOUND);
  }
}

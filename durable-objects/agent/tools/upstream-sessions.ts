import { LIMITS } from '../../../src/contract/limits.ts';
import type { UpstreamSession } from '../../../src/upstream/connection.ts';
import type { Database } from '../../storage/database.ts';
import type { Outbox } from '../../storage/outbox.ts';
import { Store } from '../../storage/store.ts';
import { CANCEL_FOR_MS, type Effect } from '../effects.ts';
import type { SessionWanted } from '../protocol.ts';

export interface HeldSession extends Pick<
  SessionWanted,
  'holder' | 'keyId' | 'runId' | 'openedBy' | 'caller'
> {
  upstream: string;
  upstreamId: string;
  session: UpstreamSession;
}

const IDLE_MS = LIMITS.upstreamSessionIdleSeconds * 1000;

const idOf = ({ upstreamId, holder }: Pick<HeldSession, 'upstreamId' | 'holder'>): string =>
  `${holder} ${upstreamId}`;

/** The sessions that an agent's callers have at upstreams. Ending one queues a DELETE in the same transaction. */
export class UpstreamSessions extends Store {
  readonly #outbox: Outbox<Effect>;

  constructor(db: Database, outbox: Outbox<Effect>) {
    super(db);
    this.#outbox = outbox;
  }

  /** It takes the place of one that the upstream has lost, or else of the one idle longest. */
  put(held: HeldSession, nowMs: number): void {
    // Its grant may have ended during the handshake, so that is checked at once.
    const insert = 'INSERT OR REPLACE INTO upstream_sessions VALUES (?1, ?2, ?2, ?3)';
    this.db.run(insert, idOf(held), nowMs, JSON.stringify(held));
    const surplus = this.#select(
      'ORDER BY used_ms DESC, id = ? DESC LIMIT -1 OFFSET ?',
      idOf(held),
      LIMITS.upstreamSessionsPerAgent,
    );
    for (const old of surplus) this.end(old, nowMs);
  }

  use(upstreamId: string, holder: string, nowMs: number): UpstreamSession | undefined {
    const update = 'UPDATE upstream_sessions SET used_ms = ? WHERE id = ? RETURNING session';
    return this.db.parsed<HeldSession>(update, nowMs, idOf({ upstreamId, holder }))[0]?.session;
  }

  all(): HeldSession[] {
    return this.#select('');
  }

  /** Without `owedMs`, the upstream hears nothing of it. */
  end(held: HeldSession, owedMs?: number): void {
    const { upstreamId, session, caller } = held;
    this.db.run('DELETE FROM upstream_sessions WHERE id = ?', idOf(held));
    // guard: upstream-session-is-ended
    if (owedMs !== undefined && session.id !== null)
      this.#outbox.add(`session/${upstreamId}/${session.id}`, {
        upstreamId,
        session,
        caller,
        untilMs: owedMs + CANCEL_FOR_MS,
      });
  }

  endWhere(isOver: (held: HeldSession) => boolean, owedMs?: number): void {
    for (const held of this.all().filter(isOver)) this.end(held, owedMs);
  }

  nextIdleMs(): number | null {
    return this.db.minimum(`SELECT min(used_ms) + ${IDLE_MS} FROM upstream_sessions`);
  }

  endIdle(nowMs: number): void {
    for (const held of this.#select('WHERE used_ms <= ?', nowMs - IDLE_MS)) this.end(held, nowMs);
  }

  // Whether the agent still has a grant for the upstream. Only the authority knows, and it is asked by alarm.

  askCheck(nowMs: number): void {
    this.db.run('UPDATE upstream_sessions SET check_ms = ?', nowMs);
  }

  nextCheckMs(): number | null {
    return this.db.minimum('SELECT min(check_ms) FROM upstream_sessions WHERE check_ms IS NOT NULL');
  }

  checksDue(nowMs: number): HeldSession[] {
    return this.#select('WHERE check_ms <= ?', nowMs);
  }

  checkAgain(held: HeldSession, atMs: number): void {
    this.db.run('UPDATE upstream_sessions SET check_ms = ? WHERE id = ?', atMs, idOf(held));
  }

  #select(clause: string, ...bindings: SqlStorageValue[]): HeldSession[] {
    return this.db.parsed(`SELECT session FROM upstream_sessions ${clause}`, ...bindings);
  }
}

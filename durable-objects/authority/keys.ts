import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import type { Connection, Key } from '../../src/contract/keys.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { IN_LIST } from '../storage/database.ts';
import { type Filter, pageByRow } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';
import type { NewKey } from './protocol.ts';

export interface StoredKey extends NewKey {
  n: number;
  role: Key['role'];
  runId: string | null;
  /** 1 if its run is stopped. */
  isStopped: number;
  connection: string | null;
  /** How often a connection's refresh token has been replaced. */
  refreshes: number;
  madeUnder: string | null;
  /** 1 if it may have made things whose maker was not recorded. */
  predatesMakers: number;
  createdMs: number;
  expiresMs: number | null;
  usedMs: number | null;
  revokedMs: number | null;
}

/** Noting every use would put a write on every request. */
const USE_NOTED_EVERY_MS = 60_000;

const SELECT = `SELECT n, id, hash, agent, role, label, device, run_id AS runId, created_ms AS createdMs,
  expires_ms AS expiresMs, used_ms AS usedMs, revoked_ms AS revokedMs, made_under AS madeUnder,
  predates_makers AS predatesMakers, connection, refreshes,
  EXISTS (SELECT 1 FROM stopped_runs WHERE stopped_runs.id = keys.run_id) AS isStopped FROM keys`;

export function keyStatus({ revokedMs, expiresMs }: StoredKey, nowMs: number): Key['status'] {
  if (revokedMs !== null) return 'revoked';
  return expiresMs !== null && expiresMs <= nowMs ? 'expired' : 'active';
}

export const connectionOf = ({ connection }: StoredKey): Connection | null =>
  connection === null ? null : (JSON.parse(connection) as Connection);

export const keyView = (key: StoredKey, nowMs: number): Key => ({
  id: key.id,
  kind: key.agent === null ? 'owner' : 'agent',
  role: key.role,
  agent: key.agent,
  label: key.label,
  device: key.device,
  runId: key.runId,
  awaitsRestart: key.isStopped === 1 && keyStatus(key, nowMs) !== 'expired' && isRestartable(key),
  connection: connectionOf(key),
  status: keyStatus(key, nowMs),
  madeUnder: key.madeUnder,
  createdAt: timeText(key.createdMs),
  expiresAt: timeOrNull(key.expiresMs),
  lastUsedAt: timeOrNull(key.usedMs),
  revokedAt: timeOrNull(key.revokedMs),
});

/** A client cannot shed a stop or a forget by disconnecting, so a restart applies even then. */
export const isRestartable = (key: StoredKey): boolean =>
  key.revokedMs === null || Boolean(connectionOf(key)?.endedBy);

export class Keys extends Store {
  add(key: NewKey, madeUnder: string | null, nowMs: number): void {
    const { id, hash, agent, label, device, runId = null, expiresMs = null, connection = null } = key;
    this.requireRoom(agent, connection === null ? 'keys' : 'connections', nowMs);
    const role = agent === null ? (key.role ?? 'owner') : null;
    const insert = `INSERT INTO keys (id, hash, agent, role, label, device, run_id, created_ms, expires_ms, made_under,
      connection) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
    this.db.run(insert, id, hash, agent, role, label, device, runId, nowMs, expiresMs, madeUnder, connection);
  }

  byHash(hash: string): StoredKey | undefined {
    return this.db.cached(`${SELECT} WHERE hash = ?`, hash);
  }

  require(id: string): StoredKey {
    return (
      this.db.cached<StoredKey>(`${SELECT} WHERE id = ?`, id) ?? refuse('not_found', 'There is no such key.')
    );
  }

  /** For an agent, or with null for the owners. Connections have a limit of their own. */
  requireRoom(agent: string | null, kind: 'keys' | 'connections', nowMs: number): void {
    const most = kind === 'keys' ? LIMITS.keysPerHolder : LIMITS.connectionsPerAgent;
    const count = `SELECT count(*) FROM keys WHERE agent IS ? AND (connection IS NULL) = ?
      AND revoked_ms IS NULL AND (expires_ms IS NULL OR expires_ms > ?)`;
    if ((this.db.number(count, agent, Number(kind === 'keys'), nowMs) ?? 0) >= most)
      refuse('limit_reached', `${agent ?? 'The workspace'} already has ${most} live ${kind}.`);
  }

  /** Whether a live key has the role `owner` and no expiry. */
  hasLastingOwner(): boolean {
    const lasting = "agent IS NULL AND role = 'owner' AND expires_ms IS NULL AND revoked_ms IS NULL";
    return this.db.first(`SELECT n FROM keys WHERE ${lasting} LIMIT 1`) !== undefined;
  }

  /**
   * The keys made with a key, at any depth, oldest first. All that a halted agent made has ended with it, so its keys are
   * passed over, unless it is one of `stillHalting`.
   */
  madeWith(id: string, stillHalting: string[]): StoredKey[] {
    const made = `WITH RECURSIVE made (id) AS (
      SELECT ? UNION
      SELECT keys.id FROM made CROSS JOIN keys ON keys.made_under = made.id LEFT JOIN agents ON agents.id = keys.agent
      WHERE agents.status IS NOT 'halted' OR agents.id ${IN_LIST})`;
    return this.db.all(
      `${made} ${SELECT} WHERE id IN made AND id != ? ORDER BY n`,
      id,
      JSON.stringify(stillHalting),
      id,
    );
  }

  /** Those that have ended are included, until they would have expired. */
  connectionsMadeWith(id: string, nowMs: number): StoredKey[] {
    return this.db.all(
      `${SELECT} WHERE made_under = ? AND connection IS NOT NULL AND expires_ms > ?`,
      id,
      nowMs,
    );
  }

  noteRefresh(id: string, expiresMs: number): void {
    this.db.run('UPDATE keys SET refreshes = refreshes + 1, expires_ms = ? WHERE id = ?', expiresMs, id);
  }

  noteEndedBy(id: string, endedBy: Connection['endedBy']): void {
    this.db.run(
      "UPDATE keys SET connection = json_set(connection, '$.endedBy', ?) WHERE id = ?",
      endedBy,
      id,
    );
  }

  noteUse({ id, usedMs }: StoredKey, nowMs: number): void {
    if (usedMs === null || usedMs + USE_NOTED_EVERY_MS <= nowMs)
      this.db.run('UPDATE keys SET used_ms = ? WHERE id = ?', nowMs, id);
  }

  setRun(id: string, runId: string): void {
    this.db.run('UPDATE keys SET run_id = ? WHERE id = ?', runId, id);
  }

  revoke(id: string, nowMs: number): void {
    this.db.run('UPDATE keys SET revoked_ms = ? WHERE id = ?', nowMs, id);
  }

  revokeAllOf(agent: string, nowMs: number): void {
    this.db.run('UPDATE keys SET revoked_ms = ? WHERE agent = ? AND revoked_ms IS NULL', nowMs, agent);
  }

  /** The agents that have used a key recently enough to have a turn open, from an id onward. */
  recentAgents(from: string, most: number, nowMs: number): string[] {
    const sinceMs = nowMs - LIMITS.turnSeconds.most * 1000 - USE_NOTED_EVERY_MS;
    return this.db.column(
      'SELECT DISTINCT agent FROM keys WHERE agent >= ? AND used_ms > ? ORDER BY agent LIMIT ?',
      from,
      sinceMs,
      most,
    );
  }

  list(query: Checked<'listKeys'>, nowMs: number): Page<Key> {
    const ofKind: Filter = ["iif(agent IS NULL, 'owner', 'agent') = ?", query.kind];
    return pageByRow(
      this.db,
      SELECT,
      query,
      (key: StoredKey) => keyView(key, nowMs),
      ['agent = ?', query.agent],
      ofKind,
      ['(connection IS NOT NULL) = ?', query.connection === undefined ? undefined : Number(query.connection)],
    );
  }
}

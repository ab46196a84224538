import type { Agent } from '../../src/contract/agents.ts';
import { millis, timeOrNull, timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { tagOf } from '../../src/crypto/run-ids.ts';
import { isGone } from '../../src/transport/party.ts';
import { BATCH } from '../storage/batches.ts';
import { IN_LIST } from '../storage/database.ts';
import { cleanedMsOf } from '../storage/ended.ts';
import { toPage, where } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';
import { requireSpace } from './space.ts';

export interface StoredAgent extends Pick<Agent, 'id' | 'description' | 'approval' | 'status' | 'spawnedBy'> {
  /** 1 if this agent itself is suspended. Its status is also `suspended` while its spawner's is. */
  suspended: number;
  /** The ids of the turns that it descends from, as JSON. */
  ancestry: string;
  /** The run that spawned it. */
  runId: string | null;
  createdMs: number;
  expiresMs: number | null;
  /** Turns opened before this revision were ended by a suspension or a halt. */
  turnsFrom: number;
  /** When its objects were deleted. */
  cleanedMs: number | null;
}

export type NewAgent = Omit<StoredAgent, 'status' | 'suspended' | 'turnsFrom' | 'cleanedMs'> & {
  madeUnder: string;
};

const SELECT = `SELECT id, description, approval, suspended, status, spawned_by AS spawnedBy, ancestry, run_id AS runId,
  created_ms AS createdMs, expires_ms AS expiresMs, turns_from AS turnsFrom,
  iif(status = 'halted', ${cleanedMsOf('agents')}, NULL) AS cleanedMs FROM agents`;

/** What ?1 spawned, less the halted. Those ids continue with ".", which sorts just before "/". */
const SPAWNED = "id > ?1 || '.' AND id < ?1 || '/' AND status != 'halted'";

export function agentView(agent: StoredAgent, nowMs: number): Agent {
  const { id, description, approval, spawnedBy } = agent;
  const status = isGone(agent, nowMs) ? 'halted' : agent.status;
  return {
    id,
    description,
    approval,
    status,
    spawnedBy,
    createdAt: timeText(agent.createdMs),
    expiresAt: timeOrNull(agent.expiresMs),
    cleanedAt: timeOrNull(agent.cleanedMs),
  };
}

export class Agents extends Store {
  add(agent: NewAgent): StoredAgent {
    const { id, description, approval, spawnedBy, madeUnder, ancestry, runId, createdMs, expiresMs } = agent;
    if (this.find(id) || this.#isRetired(id))
      refuse('conflict', `The id ${id} is taken. Ids are never reused, even after a halt.`);
    if (spawnedBy !== null) requireSpace(this.db);
    this.db.run(
      `INSERT INTO agents (id, description, approval, spawned_by, made_under, ancestry, created_ms, expires_ms, run_id, tag)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, description, approval, spawnedBy, madeUnder, ancestry, createdMs, expiresMs, runId, tagOf(id)],
    );
    return this.require(id);
  }

  update({ id, description, approval, suspended, status, turnsFrom }: StoredAgent): void {
    const update =
      'UPDATE agents SET description = ?, approval = ?, suspended = ?, status = ?, turns_from = ? WHERE id = ?';
    this.db.run(update, description, approval, suspended, status, turnsFrom, id);
  }

  find(id: string): StoredAgent | undefined {
    return this.db.cached(`${SELECT} WHERE id = ?`, id);
  }

  require(id: string): StoredAgent {
    const agent = this.find(id);
    if (agent) return agent;
    const why = this.#isRetired(id)
      ? `The agent ${id} was halted long ago, and only its id is left.`
      : `There is no agent ${id}.`;
    return refuse('not_found', why);
  }

  /** Whether it had objects, which have been deleted. */
  isCleaned(id: string): boolean {
    const agent = this.find(id);
    return agent ? agent.cleanedMs !== null : this.#isRetired(id);
  }

  /** Some that are not halted, from the end of the list. */
  lastLiving(most: number): string[] {
    return this.db.column("SELECT id FROM agents WHERE status != 'halted' ORDER BY id DESC LIMIT ?", most);
  }

  /** An agent that can still be given things. */
  requireLiving(id: string, nowMs: number): StoredAgent {
    const agent = this.require(id);
    return isGone(agent, nowMs) ? refuse('not_found', `The agent ${id} was halted or has expired.`) : agent;
  }

  /** The agent and what it spawned, less those that are halted. A spawner comes before what it spawned. */
  family(id: string): StoredAgent[] {
    const query = `${SELECT} WHERE id IN (SELECT ?1 UNION ALL SELECT id FROM agents WHERE ${SPAWNED})`;
    return this.db.all(`${query} AND status != 'halted' ORDER BY id`, id);
  }

  countSpawned(id: string): number {
    return this.db.number(`SELECT count(*) FROM agents WHERE ${SPAWNED}`, id) ?? 0;
  }

  /** Less those whose time was up so long ago that nothing of theirs is left. */
  spawnedIn(runId: string, nowMs: number): string[] {
    return this.db.column(
      'SELECT id FROM agents WHERE run_id = ? AND expires_ms > ? ORDER BY id',
      runId,
      nowMs - millis(LIMITS.runSeconds),
    );
  }

  /** SQL cannot work a tag out, so agents from before there were any get theirs here. */
  tagged(tag: string): string[] {
    for (const id of this.db.column<string>('SELECT id FROM agents WHERE tag IS NULL'))
      this.db.run('UPDATE agents SET tag = ? WHERE id = ?', tagOf(id), id);
    return this.db.column(
      'SELECT id FROM agents WHERE tag = ?1 UNION ALL SELECT id FROM retired_agents WHERE tag = ?1',
      tag,
    );
  }

  madeUnder(keyIds: string[]): string[] {
    return this.db.column(
      `SELECT id FROM agents WHERE made_under ${IN_LIST} AND status != 'halted'`,
      JSON.stringify(keyIds),
    );
  }

  overdue(nowMs: number): string[] {
    return this.db.column(
      `SELECT id FROM agents WHERE status != 'halted' AND expires_ms <= ? LIMIT ${BATCH.calls}`,
      nowMs,
    );
  }

  nextExpiryMs(): number | null {
    return this.db.minimum("SELECT min(expires_ms) FROM agents WHERE status != 'halted'");
  }

  list({ after = '', limit, status }: Checked<'listAgents'>, nowMs: number): Page<Agent> {
    const [clause, ...bindings] = where(
      ['id > ?', after],
      ["iif(expires_ms <= ?, 'halted', status) = ?", nowMs, status],
    );
    const query = `${SELECT} WHERE ${clause} ORDER BY id LIMIT ?`;
    const rows = this.db.all<StoredAgent>(query, ...bindings, limit + 1);
    return toPage(rows, limit, 'id', (row) => agentView(row, nowMs));
  }

  #isRetired(id: string): boolean {
    return this.db.has('SELECT 1 FROM retired_agents WHERE tag = ? AND id = ?', tagOf(id), id);
  }
}

import { timeText } from '../../src/contract/fields.ts';
import type { Withdrawal } from '../../src/contract/grants.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { Withdrawn } from '../agent/protocol.ts';
import { BATCH } from '../storage/batches.ts';
import { Cell } from '../storage/cell.ts';
import type { Database } from '../storage/database.ts';
import type { Outbox } from '../storage/outbox.ts';
import { PrunedTable } from '../storage/store.ts';
import type { StoredAgent } from './agents.ts';
import { agentConcerned, type Answered, type Effect, type Target } from './effects.ts';
import type { Holding } from './grants.ts';
import type { StoredKey } from './keys.ts';
import type { Retirement } from './retiring.ts';

/** The grants that a change concerns, by the agent that holds them. */
export type Holdings = Map<string, string[]>;

/** Every effect's key starts with its topic, so that a call can ask whether all that concerns it has arrived. */
export const TOPICS = {
  // With slashes for dots, an agent's topic is also the start of the topics of all that it spawned.
  agent: (id: string): string => `agent/${id.replaceAll('.', '/')}/`,
  key: (id: string): string => `key/${id}/`,
  grant: (id: string): string => `grant/${id}/`,
  run: (id: string): string => `run/${id}/`,
  ceiling: 'ceiling/',
  upstream: (name: string): string => `upstream/${name}/`,
};

export const LONGEST_TURN_MS = LIMITS.turnSeconds.most * 1000;

const UNDER = 'topic >= ?1 AND topic < ?1 || char(1114111)';

/** Tells the objects that keep copies of authority when some is taken back. */
export class Announcements extends PrunedTable {
  protected readonly retention = { table: 'stopped_calls', from: 'at_ms', keptMs: 86_400_000 };
  readonly #outbox: Pick<Outbox<Effect | Retirement>, 'add'>;
  readonly #revision = new Cell<number>(this.db, 'revision');
  /** The run whose stop is the cause of what is being announced. */
  #stopping: string | undefined;

  constructor(db: Database, outbox: Pick<Outbox<Effect | Retirement>, 'add'>) {
    super(db);
    this.#outbox = outbox;
  }

  /** Rises with every announcement. A snapshot carries it, so an agent's object can tell that one is out of date. */
  get revision(): number {
    return this.#revision.get() ?? 0;
  }

  nextRevision(): number {
    const revision = this.revision + 1;
    this.#revision.set(revision);
    return revision;
  }

  standing({ id, status, approval, expiresMs, turnsFrom }: StoredAgent, targets: Target[]): void {
    const standing = { id, status, approval, expiresMs, turnsFrom, revision: this.nextRevision() };
    for (const target of targets)
      this.#add(`${TOPICS.agent(id)}#${target}`, { type: 'standing', target, standing });
  }

  keyRevoked({ id: keyId, agent, hash }: StoredKey): void {
    const revision = this.nextRevision();
    const targets: Target[] = agent === null ? ['directory'] : ['agent', 'inbox', 'directory'];
    const facts = { type: 'key', agent: agent ?? '', keyId, hash, revision } as const;
    for (const target of targets) this.#add(TOPICS.key(keyId) + target, { ...facts, target });
  }

  /** Announces that grants now allow less, and asks each holder until when its open turns go on as before. */
  withdrawal(topic: string, holdings: Holdings, closeTurns: boolean, nowMs: number): void {
    const revision = this.nextRevision();
    this.db.run(
      'INSERT OR REPLACE INTO withdrawals VALUES (?, ?, ?, ?, 0)',
      topic,
      revision,
      Number(closeTurns),
      nowMs,
    );
    this.#countAnew(topic);
    this.#tellHolders(topic, holdings, revision, closeTurns);
  }

  /** A call that changes nothing may still be the first to ask for the turns from before the last change to be closed. */
  closeTurnsOf(topic: string, holdings: () => Holdings): void {
    const update =
      'UPDATE withdrawals SET closes_turns = 1, effective_ms = 0 WHERE topic = ? AND NOT closes_turns RETURNING revision';
    const revision = this.db.number(update, topic);
    if (revision !== null) this.#tellHolders(topic, holdings(), revision, true);
  }

  /** Tells the holders of delegated grants that their chain has changed, so that their calls and tasks are rechecked. */
  chainChanged(topic: string, holdings: Holdings): void {
    const revision = this.nextRevision();
    for (const [agent, grantIds] of holdings)
      this.#add(`${topic}#chain/${agent}`, { type: 'chain', agent, grantIds, revision });
  }

  /** Each object hears of the stop before its `consequences`, so that it counts, and names as the cause, what the stop ended. */
  runStopped(stop: RunStop, agents: string[], consequences: () => void): void {
    const topic = TOPICS.run(stop.id);
    for (let at = 0; at < agents.length; at += BATCH.rows)
      this.#add(`${topic}#directory/${at}`, {
        type: 'run',
        target: 'directory',
        stop,
        agents: agents.slice(at, at + BATCH.rows),
      });
    for (const agent of agents) this.#add(`${topic}${agent}/`, { type: 'run', target: 'agent', stop, agent });
    this.#stopping = topic;
    try {
      consequences();
    } finally {
      this.#stopping = undefined;
    }
  }

  upstreamRemoved(agents: string[], upstream: NonNullable<Withdrawn['upstream']>): void {
    const [topic, revision] = [TOPICS.upstream(upstream.name), this.nextRevision()];
    this.#countAnew(topic);
    for (const agent of agents)
      this.#add(`${topic}#${revision}/${agent}`, {
        type: 'chain',
        agent,
        grantIds: [],
        revision,
        upstream,
      });
  }

  /** Under no topic: a removal is complete without waiting for the issuer. */
  loginRetired(retirement: Retirement): void {
    this.#outbox.add(retirement.upstream.login.id, retirement);
  }

  /**
   * Until every holder has answered, `effectiveBy` is the latest that any turn from before the change could last. So it
   * is for a change that a later one has overtaken, since only the latest one's answers are kept.
   */
  progress(topic: string, complete: boolean, nowMs: number, isOvertaken = false): Withdrawal {
    const column = complete && !isOvertaken ? 'effective_ms' : `at_ms + ${LONGEST_TURN_MS}`;
    const effectiveMs = this.db.number(`SELECT ${column} FROM withdrawals WHERE topic = ?`, topic) ?? 0;
    return { complete, calls: this.countStopped(topic), effectiveBy: timeText(Math.max(nowMs, effectiveMs)) };
  }

  /** The agents whose latest standing has not reached every object. */
  agentsOwed(): string[] {
    return this.db.column(
      `SELECT DISTINCT effect ->> '$.standing.id' FROM outbox WHERE key GLOB 'agent/*' AND effect ->> 'type' = 'standing'`,
    );
  }

  /** How many calls in flight have been taken back under a topic. */
  countStopped(topic: string): number {
    return this.db.number(`SELECT count(*) FROM stopped_calls WHERE ${UNDER}`, topic) ?? 0;
  }

  /** Takes in what an agent answered to the effect with this key. */
  noteAnswer(key: string, effect: Effect, { stopped, lastTurnEndsMs = 0 }: Answered, nowMs: number): void {
    for (const id of stopped)
      this.db.run('INSERT OR IGNORE INTO stopped_calls VALUES (?, ?, ?)', id, key, nowMs);
    if (effect.type !== 'withdrawal') return;
    const update =
      'UPDATE withdrawals SET effective_ms = max(effective_ms, ?) WHERE topic = ? AND revision = ? AND closes_turns = ?';
    this.db.run(update, lastTurnEndsMs, effect.topic, effect.revision, Number(effect.closeTurns));
  }

  #add(key: string, effect: Effect): void {
    const isForDirectory = 'target' in effect && effect.target === 'directory';
    const after =
      this.#stopping && this.#stopping + (isForDirectory ? '#directory/' : `${agentConcerned(effect)}/`);
    this.#outbox.add(key, { ...effect, after });
  }

  /** A topic's count of calls is that of its latest change. */
  #countAnew(topic: string): void {
    this.db.run(`DELETE FROM stopped_calls WHERE ${UNDER}`, topic);
  }

  #tellHolders(topic: string, holdings: Holdings, revision: number, closeTurns: boolean): void {
    const facts = { type: 'withdrawal', topic, revision, closeTurns } as const;
    for (const [agent, grantIds] of holdings)
      this.#add(`${topic}#${revision}/${agent}`, { ...facts, agent, grantIds });
  }
}

export function bySubject(grants: Holding[]): Holdings {
  const holdings: Holdings = new Map();
  for (const { id, subject } of grants) {
    const ids = holdings.get(subject) ?? [];
    holdings.set(subject, ids);
    ids.push(id);
  }
  return holdings;
}

import { timeText } from '../../src/contract/fields.ts';
import type { Withdrawal } from '../../src/contract/grants.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Standing, Withdrawn } from '../agent/protocol.ts';
import type { Objects } from '../objects.ts';
import { Cell } from '../storage/cell.ts';
import type { Database } from '../storage/database.ts';
import type { Outbox } from '../storage/outbox.ts';
import { Store } from '../storage/store.ts';
import type { StoredAgent } from './agents.ts';
import type { Holding } from './grants.ts';
import type { StoredKey } from './keys.ts';

type Target = 'agent' | 'inbox' | 'directory';

interface KeyRevoked {
  type: 'key';
  target: Target;
  agent: string;
  keyId: string;
  hash: string;
  revision: number;
}

export type Effect =
  | { type: 'standing'; target: Target; standing: Standing }
  | KeyRevoked
  | ({ type: 'withdrawal'; topic: string; agent: string } & Withdrawn)
  | { type: 'chain'; agent: string; grantIds: string[]; revision: number };

/** The grants that a change concerns, by the agent that holds them. */
export type Holdings = Map<string, string[]>;

/** Every effect's key starts with its topic, so that a call can ask whether all that concerns it has arrived. */
export const TOPICS = {
  // With slashes for dots, an agent's topic is also the start of the topics of all that it spawned.
  agent: (id: string): string => `agent/${id.replaceAll('.', '/')}/`,
  key: (id: string): string => `key/${id}/`,
  grant: (id: string): string => `grant/${id}/`,
  ceiling: 'ceiling/',
};

export const LONGEST_TURN_MS = LIMITS.turnSeconds.most * 1000;

/** Tells the objects that keep copies of authority when some is taken back. */
export class Announcements extends Store {
  readonly #outbox: Outbox<Effect>;
  readonly #revision = new Cell<number>(this.db, 'revision');

  constructor(db: Database, outbox: Outbox<Effect>) {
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
      this.#outbox.add(`${TOPICS.agent(id)}#${target}`, { type: 'standing', target, standing });
  }

  keyRevoked({ id: keyId, agent, hash }: StoredKey): void {
    const revision = this.nextRevision();
    const targets: Target[] = agent === null ? ['directory'] : ['agent', 'inbox', 'directory'];
    const news = { type: 'key', agent: agent ?? '', keyId, hash, revision } as const;
    for (const target of targets) this.#outbox.add(TOPICS.key(keyId) + target, { ...news, target });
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
    this.#tellHolders(topic, holdings, revision, closeTurns);
  }

  /** A call that changes nothing may still be the first to ask for the turns from before the last change to be closed. */
  closeTurnsOf(topic: string, holdings: () => Holdings): void {
    const update =
      'UPDATE withdrawals SET closes_turns = 1, effective_ms = 0 WHERE topic = ? AND NOT closes_turns RETURNING revision';
    const revision = this.db.number(update, topic);
    if (revision !== null) this.#tellHolders(topic, holdings(), revision, true);
  }

  /** Tells the holders of delegated grants that their chain has changed, so that their tool tasks are rechecked. */
  chainChanged(topic: string, holdings: Holdings): void {
    const revision = this.nextRevision();
    for (const [agent, grantIds] of holdings)
      this.#outbox.add(`${topic}#chain/${agent}`, { type: 'chain', agent, grantIds, revision });
  }

  /** Until every holder has answered, `effectiveBy` is the latest that any turn from before the change could last. */
  progress(topic: string, complete: boolean, nowMs: number): Withdrawal {
    const column = complete ? 'effective_ms' : `at_ms + ${LONGEST_TURN_MS}`;
    const effectiveMs = this.db.number(`SELECT ${column} FROM withdrawals WHERE topic = ?`, topic) ?? 0;
    return { complete, effectiveBy: timeText(Math.max(nowMs, effectiveMs)) };
  }

  async deliver(objects: Objects, effect: Effect): Promise<(() => void) | void> {
    if (effect.type === 'standing') return deliverStanding(objects, effect.target, effect.standing);
    if (effect.type === 'key') return deliverKey(objects, effect);
    if (effect.type === 'chain') {
      // Delegated grants are confirmed live, so no snapshot is out of date. If this news made one so, any agent could
      // keep another from opening a turn, by giving it grants and taking them back.
      await objects
        .agent(effect.agent)
        .withdraw({ grantIds: effect.grantIds, revision: 0, closeTurns: false });
      return;
    }
    const { topic, revision, closeTurns } = effect;
    const lastTurnEndsMs = await objects.agent(effect.agent).withdraw(effect);
    const update =
      'UPDATE withdrawals SET effective_ms = max(effective_ms, ?) WHERE topic = ? AND revision = ? AND closes_turns = ?';
    return () => this.db.run(update, lastTurnEndsMs, topic, revision, Number(closeTurns));
  }

  #tellHolders(topic: string, holdings: Holdings, revision: number, closeTurns: boolean): void {
    const news = { type: 'withdrawal', topic, revision, closeTurns } as const;
    for (const [agent, grantIds] of holdings)
      this.#outbox.add(`${topic}#${revision}/${agent}`, { ...news, agent, grantIds });
  }
}

function deliverStanding(objects: Objects, target: Target, standing: Standing): Promise<void> {
  if (target === 'agent') return objects.agent(standing.id).updateStanding(standing);
  const { turnsFrom: _turnsFrom, ...party } = standing;
  return (target === 'inbox' ? objects.inbox(party.id) : objects.directory).updateParty(party);
}

function deliverKey(objects: Objects, revoked: KeyRevoked): Promise<void> {
  const { target, agent, keyId } = revoked;
  if (target === 'agent') return objects.agent(agent).revokeKey(revoked);
  return (target === 'inbox' ? objects.inbox(agent) : objects.directory).revokeKey(keyId);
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

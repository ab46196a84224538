import { charged, type Slot, type Spend } from '../../src/authority/quota.ts';
import type { Terms } from '../../src/contract/capabilities.ts';
import type { Grant } from '../../src/contract/grants.ts';
import { utf8Length } from '../../src/contract/json.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { type Database, IN_LIST } from '../storage/database.ts';
import { type Filter, pageByRow } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';
import { requireSpace } from './space.ts';

type Names = Pick<Grant, 'id' | 'name' | 'subject' | 'issuer' | 'parentId'>;

export interface StoredGrant extends Names, Pick<Grant, 'reason'> {
  n: number;
  era: number;
  usesSpent: number;
  budgetSpent: number;
  createdMs: number;
  endsMs: number;
  revokedMs: number | null;
  /** The longest that its terms have been. */
  bytes: number;
  terms: Terms;
  /** Only once it has been narrowed. */
  issued?: Terms;
  slots?: Slot[];
}

type NewGrant = Names & Pick<StoredGrant, 'era' | 'terms'> & { madeUnder: string; runId: string | null };

export type Holding = Pick<StoredGrant, 'id' | 'subject'>;

type Row = Omit<StoredGrant, 'terms' | 'issued' | 'slots'> & {
  terms: string;
  issued: string | null;
  slots: string | null;
};

export const NEVER = Number.MAX_SAFE_INTEGER;

const SELECT = `SELECT n, id, name, subject, issuer, parent_id AS parentId, era, uses_spent AS usesSpent,
  budget_spent AS budgetSpent, created_ms AS createdMs, ends_ms AS endsMs, revoked_ms AS revokedMs, reason,
  bytes, terms, issued, slots FROM grants`;

/** The grants listed in ?1, and what was delegated from them and ends after ?2. A child never ends after its parent. */
export const TREE = `WITH RECURSIVE tree (id) AS (SELECT value FROM json_each(?1)
  UNION SELECT grants.id FROM tree JOIN grants ON parent_id = tree.id AND ends_ms > ?2)`;

/** A call outlasts its grant if that expires, or while its revocation is still being announced. */
export const LONGEST_CALL_MS = LIMITS.upstreamSeconds.most * 1000;

/** The grants of ?1 that are live at ?2, and enough ended ones to say why a request is refused. */
const HELD = `n IN (SELECT n FROM grants WHERE subject = ?1 AND ends_ms > ?2 UNION ALL SELECT n FROM
  (SELECT n FROM grants WHERE subject = ?1 AND ends_ms <= ?2 ORDER BY ends_ms DESC LIMIT ${LIMITS.endedGrantsRemembered}))`;

const parse = ({ terms, issued, slots, ...row }: Row): StoredGrant => ({
  ...row,
  terms: JSON.parse(terms) as Terms,
  ...(issued !== null && { issued: JSON.parse(issued) as Terms }),
  ...(slots !== null && { slots: JSON.parse(slots) as Slot[] }),
});

const expiryOf = ({ constraints }: Terms): number =>
  constraints.expiresAt === undefined ? NEVER : Date.parse(constraints.expiresAt);

function textOf(terms: Terms, isByOwner: boolean): string {
  const text = JSON.stringify(terms);
  const most = isByOwner && terms.constraints.rules ? LIMITS.ruledGrantBytes : LIMITS.grantBytes;
  if (utf8Length(text) > most) refuse('too_large', `A grant's terms may be ${most} bytes at most. Split it.`);
  return text;
}

export class Grants extends Store {
  readonly #onEnd: (ids: string[], endsMs: number) => void;

  /** `onEnd` hears of every grant whose chain comes to end sooner than it did. */
  constructor(db: Database, onEnd: (ids: string[], endsMs: number) => void) {
    super(db);
    this.#onEnd = onEnd;
  }

  add(
    { id, name, subject, issuer, parentId, madeUnder, runId, era, terms }: NewGrant,
    nowMs: number,
  ): StoredGrant {
    const text = textOf(terms, issuer === null);
    const bytes = utf8Length(text);
    if (issuer !== null) requireSpace(this.db);
    this.#requireFewEnough(issuer ?? subject, nowMs);
    this.#requireRoom({ subject, issuer }, bytes, nowMs);
    this.db.run(
      `INSERT INTO grants (id, name, subject, issuer, parent_id, made_under, run_id, era, created_ms, expires_ms, ends_ms, bytes, terms)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, name, subject, issuer, parentId, madeUnder, runId, era],
      ...[nowMs, expiryOf(terms), expiryOf(terms), bytes, text],
    );
    return this.require(id);
  }

  /** Narrower terms can take longer to say. An owner is never refused for that, since it is taking something back. */
  narrow(grant: StoredGrant, terms: Terms, isByOwner: boolean, nowMs: number): void {
    const text = textOf(terms, isByOwner);
    const growth = Math.max(0, utf8Length(text) - grant.bytes);
    if (growth > 0 && !isByOwner) {
      requireSpace(this.db);
      this.#requireRoom(grant, growth, nowMs);
    }
    const update =
      'UPDATE grants SET issued = coalesce(issued, terms), terms = ?, expires_ms = ?, bytes = bytes + ? WHERE id = ?';
    this.db.run(update, text, expiryOf(terms), growth, grant.id);
    // Given an expiry in the past, it still ends only now: open turns may hold it as it was.
    this.#endTrees([grant.id], Math.max(nowMs, expiryOf(terms)));
  }

  revoke(ids: string[], reason: string | null, nowMs: number): void {
    const update = `UPDATE grants SET revoked_ms = ?, reason = ? WHERE id ${IN_LIST}`;
    this.db.run(update, nowMs, reason, JSON.stringify(ids));
    this.#endTrees(ids, nowMs);
  }

  /** A negative spend gives back. */
  charge(ids: string[], { uses, cost }: Spend): void {
    const update = `UPDATE grants SET uses_spent = uses_spent + ?, budget_spent = budget_spent + ? WHERE id ${IN_LIST}`;
    if (ids.length > 0) this.db.run(update, uses, cost, JSON.stringify(ids));
  }

  chargeQuota(id: string, slot: Slot, nowMs: number): void {
    const slots = charged(this.require(id).slots ?? [], slot, nowMs);
    this.db.run('UPDATE grants SET slots = ? WHERE id = ?', JSON.stringify(slots), id);
  }

  find(id: string): StoredGrant | undefined {
    return this.#select('WHERE id = ?', id)[0];
  }

  require(id: string): StoredGrant {
    return this.find(id) ?? refuse('not_found', 'There is no such grant.');
  }

  named(subject: string, name: string, nowMs: number): StoredGrant | undefined {
    return this.#select('WHERE subject = ? AND ends_ms > ? AND name = ?', subject, nowMs, name)[0];
  }

  /** Oldest first. */
  heldBy(subject: string, nowMs: number): StoredGrant[] {
    return this.#select(`WHERE ${HELD} ORDER BY n`, subject, nowMs);
  }

  chosen(subject: string, ids: string[]): StoredGrant[] {
    return this.#select(`WHERE +subject = ? AND id ${IN_LIST} ORDER BY n`, subject, JSON.stringify(ids));
  }

  /** Of those that `heldBy` gives. There is no bound on the rest, which ended long ago. */
  unrevokedOf(subject: string, nowMs: number): string[] {
    return this.db.column(`SELECT id FROM grants WHERE ${HELD} AND revoked_ms IS NULL`, subject, nowMs);
  }

  /** Of these grants and all that was delegated from them, those under which a call may still be running. */
  treesInUse(ids: string[], nowMs: number): Holding[] {
    const query = `${TREE} SELECT id, subject FROM grants WHERE id IN tree AND ends_ms > ?2`;
    return this.db.all(query, JSON.stringify(ids), nowMs - LONGEST_CALL_MS);
  }

  treeOf(id: string): string[] {
    const most = LIMITS.grantsInAuditFilter;
    const ids = this.db.column<string>(
      `${TREE} SELECT id FROM tree LIMIT ?3`,
      JSON.stringify([id]),
      0,
      most + 1,
    );
    if (ids.length > most)
      refuse('limit_reached', `More than ${most} grants were delegated from it. Ask about one further down.`);
    return ids;
  }

  /** The agents with a grant that had not ended before a time. */
  subjectsSince(sinceMs: number): string[] {
    return this.db.column('SELECT DISTINCT subject FROM grants WHERE ends_ms >= ?', sinceMs);
  }

  heldSince(subject: string, sinceMs: number): StoredGrant[] {
    return this.#select('WHERE subject = ? AND ends_ms >= ?', subject, sinceMs);
  }

  /** An agent's live grants, but for those whose chains surely have no rules and no quota. */
  mayBeLimited(subject: string, nowMs: number): StoredGrant[] {
    const limited = `parent_id IS NOT NULL OR instr(terms, '"rules":') OR instr(terms, '"quota":')`;
    return this.#select(`WHERE subject = ? AND ends_ms > ? AND (${limited})`, subject, nowMs);
  }

  delegatedIn(runId: string, liveAtMs: number): string[] {
    return this.db.column(
      'SELECT id FROM grants WHERE run_id = ? AND ends_ms > ? ORDER BY n',
      runId,
      liveAtMs,
    );
  }

  madeUnder(keyIds: string[], nowMs: number): string[] {
    return this.db.column(
      `SELECT id FROM grants WHERE made_under ${IN_LIST} AND ends_ms > ? ORDER BY n`,
      JSON.stringify(keyIds),
      nowMs,
    );
  }

  /** A `viewer` sees only what it holds or issued. */
  page(query: Checked<'listGrants'>, viewer: string | undefined, nowMs: number): Page<StoredGrant> {
    const status = "iif(revoked_ms IS NULL, iif(expires_ms <= ?, 'expired', 'active'), 'revoked') = ?";
    const filters: Filter[] = [
      ['subject = ?', query.subject],
      ['parent_id = ?', query.parentId],
      ['subject = ? OR issuer = ?', viewer, viewer],
      [status, nowMs, query.status],
    ];
    return pageByRow(this.db, SELECT, query, parse, ...filters);
  }

  #select(clause: string, ...bindings: SqlStorageValue[]): StoredGrant[] {
    return this.db.all<Row>(`${SELECT} ${clause}`, ...bindings).map(parse);
  }

  #endTrees(ids: string[], endsMs: number): void {
    const update = `${TREE} UPDATE grants SET ends_ms = ?2 WHERE id IN tree AND ends_ms > ?2 RETURNING id`;
    this.#onEnd(this.db.column(update, JSON.stringify(ids), endsMs), endsMs);
  }

  /** A delegated grant counts against its issuer. */
  #requireFewEnough(holder: string, nowMs: number): void {
    const count = this.db.number(
      `SELECT (SELECT count(*) FROM grants WHERE issuer = ?1 AND ends_ms > ?2)
            + (SELECT count(*) FROM grants WHERE subject = ?1 AND ends_ms > ?2 AND issuer IS NULL)`,
      holder,
      nowMs,
    );
    if ((count ?? 0) >= LIMITS.grantsPerAgent)
      refuse('limit_reached', `${holder} already has ${LIMITS.grantsPerAgent} live grants.`);
  }

  /** Bounds a snapshot. Delegated grants have a pool of their own, so that no agent can crowd out an owner's. */
  #requireRoom(
    { subject, issuer }: Pick<StoredGrant, 'subject' | 'issuer'>,
    bytes: number,
    nowMs: number,
  ): void {
    const pool = 'SELECT sum(bytes) FROM grants WHERE subject = ? AND ends_ms > ? AND (issuer IS NULL) = ?';
    const held = this.db.number(pool, subject, nowMs, Number(issuer === null)) ?? 0;
    if (held + bytes > LIMITS.heldGrantBytes)
      refuse('limit_reached', `The live grants of ${subject} would pass ${LIMITS.heldGrantBytes} bytes.`);
  }
}

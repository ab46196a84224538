import { DurableObject } from 'cloudflare:workers';
import type { AuditContext } from '../../src/contract/events.ts';
import {
  asFailure,
  type Failure,
  failure,
  ok,
  type Refusal,
  type Result,
} from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { DEADLINES_MS, Objects } from '../objects.ts';
import { Cell } from './cell.ts';
import { Database, type Migrations } from './database.ts';
import { Journal } from './journal.ts';
import { type Courier, Outbox } from './outbox.ts';
import { type Chore, Schedule } from './schedule.ts';
import { STORAGE_SCHEMA } from './schema.ts';

export interface ObjectKind {
  /** Names its schema in storage and its events in the ledger, so it never changes. */
  name: string;
  schema: Migrations;
  /** What a caller is told by an object that has never been written to. */
  whenAbsent: Refusal;
}

/** What every object shares: a versioned schema made on first write, transactions, a journal and one alarm. */
export abstract class StoredObject extends DurableObject<Env> {
  protected readonly db: Database;
  protected readonly journal: Journal;
  /** The other objects of this one's workspace. */
  protected readonly objects: Objects;
  /** The agent or session that this object is for. Empty for a workspace's own objects. */
  protected readonly ownId: string;
  readonly #kind: ObjectKind;
  readonly #name: string;
  readonly #schedule: Schedule;

  protected constructor(ctx: DurableObjectState, env: Env, kind: ObjectKind) {
    super(ctx, env);
    this.#kind = kind;
    this.db = new Database(ctx.storage, { storage: STORAGE_SCHEMA, [kind.name]: kind.schema });
    // Not every runtime gives an object its name when an alarm or a socket wakes it.
    this.#name = ctx.id.name ?? (this.db.exists ? new Cell<string>(this.db, 'name').require() : '');
    const [workspace = '', ownId = ''] = this.#name.split('/');
    this.ownId = ownId;
    this.objects = new Objects(env, workspace, DEADLINES_MS.betweenObjects);
    this.journal = new Journal(this.db, (entries) =>
      this.objects.ledger.append(`${kind.name}/${ownId}`, entries),
    );
    this.#schedule = new Schedule(ctx.storage, this.db, () => [...this.chores(), this.journal]);
  }

  /** What the alarm does, apart from shipping the journal. */
  protected abstract chores(): Chore[];

  override async alarm(): Promise<void> {
    if (this.db.exists) await this.#schedule.ring();
  }

  /** One synchronous transaction. Its audit events commit with it, and so does an alarm at most `patienceMs` late. */
  protected commit<T>(work: (nowMs: number) => T, patienceMs = 0): T {
    const value = this.db.transaction(() => this.journal.around(() => work(Date.now())));
    // An enclosing transaction could still roll the alarm back, and the schedule would believe it set.
    if (!this.db.inTransaction) this.#schedule.arm(patienceMs);
    return value;
  }

  /** A transaction that may `refuse`. That rolls it back and, given an audit context, is recorded instead. */
  protected decide<T>(audit: AuditContext | null, work: (nowMs: number) => T, patienceMs = 0): Result<T> {
    if (!this.db.exists) return failure(this.#kind.whenAbsent);
    return this.attempt(audit, () => this.commit(work, patienceMs));
  }

  /** The same for a real write, which makes the tables if this is the first. */
  protected establish<T>(audit: AuditContext | null, work: (nowMs: number) => T): Result<T> {
    return this.attempt(audit, () =>
      this.commit((nowMs) => {
        if (!this.db.exists) this.#create();
        return work(nowMs);
      }),
    );
  }

  /** Work that writes nothing, unless it refuses and is given an audit context to record that under. */
  protected read<T>(work: (nowMs: number) => T, audit: AuditContext | null = null): Result<T> {
    return this.db.exists ? this.attempt(audit, () => work(Date.now())) : failure(this.#kind.whenAbsent);
  }

  /** Turns a refusal into a value, and records it if there is a context and somewhere to write. */
  protected attempt<T>(audit: AuditContext | null, work: () => T): Result<T> {
    try {
      return ok(work());
    } catch (thrown) {
      return this.#recorded(audit, asFailure(thrown));
    }
  }

  protected openOutbox<Effect>(courier: Courier<Effect>): Outbox<Effect> {
    return new Outbox(this.db, (work) => this.commit(work), courier);
  }

  #create(): void {
    this.db.create();
    new Cell<string>(this.db, 'name').set(this.#name);
  }

  #recorded(audit: AuditContext | null, refused: Failure): Failure {
    if (!audit || !this.db.exists || refused.recorded) return refused;
    this.commit(() => this.journal.recordRefusal(audit, refused.error));
    return { ...refused, recorded: true };
  }
}

import { DurableObject } from 'cloudflare:workers';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import {
  asFailure,
  failure,
  ok,
  type Refusal,
  refuse,
  type Result,
  unwrap,
} from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { DEADLINES_MS, Objects } from '../objects.ts';
import { Cell } from './cell.ts';
import { Cleaning, type CleaningSteps } from './cleaning.ts';
import { Database, type Migrations } from './database.ts';
import type { Ended } from './ended.ts';
import { Journal } from './journal.ts';
import { type Deliver, Outbox } from './outbox.ts';
import { type AlarmJob, Schedule } from './schedule.ts';
import { STORAGE_SCHEMA } from './schema.ts';

export interface ObjectKind {
  /** Names its schema in storage and its events in the ledger, so it never changes. */
  name: string;
  schema: Migrations;
  /** What a caller is told by an object that has never been written to. */
  whenAbsent: Refusal;
}

/** An object's stores, as one transaction or read sees them. */
export type Open<Stores> = Stores & { journal: Journal; nowMs: number };

export interface Options {
  /** A refusal is recorded under this, if there are tables to record it in. */
  audit?: AuditContext;
  /** Runs the work even if the object has never been written to. A transaction then makes its tables. */
  evenIfEmpty?: boolean;
  /** How late the alarm may be for the work that a transaction leaves. */
  alarmSlackMs?: number;
}

export type Work<Stores, T> =
  [work: (stores: Open<Stores>) => T] | [Options, work: (stores: Open<Stores>) => T];

export const EVEN_IF_EMPTY: Options = { evenIfEmpty: true };

/** A deleted object stays marked for longer than any call to it can be on its way. */
const DELETED = { key: 'deleted until', forMs: 86_400_000 };

/** What every object shares: a versioned schema made on first write, transactions, a journal and one alarm. */
export abstract class StoredObject<Stores = object> extends DurableObject<Env> {
  /** Handed to the work of each transaction and read. */
  protected readonly stores = {} as Stores;
  protected readonly db: Database;
  protected readonly journal: Journal;
  /** The other objects of this one's workspace. */
  protected readonly objects: Objects;
  /** The agent or session that this object is for. Empty for a workspace's own objects. */
  protected readonly ownId: string;
  readonly #kind: ObjectKind;
  readonly #name: string;
  readonly #schedule: Schedule;
  /** Calls that the outbox or a cleaning has made, and whose answers it will write. */
  #unanswered = 0;

  protected constructor(ctx: DurableObjectState, env: Env, kind: ObjectKind) {
    super(ctx, env);
    this.#kind = kind;
    this.db = new Database(
      ctx.storage,
      { storage: STORAGE_SCHEMA, [kind.name]: kind.schema },
      Number(env.OBJECT_GB),
    );
    const home = this.db.exists ? new Cell<string>(this.db, 'jurisdiction').get() : env.JURISDICTION;
    // If the setting is changed, an object must still tell its own neighbours, and not their empty namesakes.
    // guard: object-keeps-its-jurisdiction
    if (home !== env.JURISDICTION) this.env = { ...env, JURISDICTION: home };
    // Not every runtime gives an object its name when an alarm or a socket wakes it.
    this.#name = ctx.id.name ?? (this.db.exists ? new Cell<string>(this.db, 'name').require() : '');
    const [workspace = '', ownId = ''] = this.#name.split('/');
    this.ownId = ownId;
    this.objects = new Objects(this.env, workspace, DEADLINES_MS.betweenObjects);
    this.journal = new Journal(this.db, (entries) =>
      this.objects.ledger.append(`${kind.name}/${ownId}`, entries),
    );
    this.#schedule = new Schedule(ctx, this.db, () => [...this.alarmJobs(), this.journal]);
    // A migration may leave work. The jobs are fields of the subclass, which are not there yet.
    if (this.db.wasMigrated) queueMicrotask(() => this.#schedule.arm());
  }

  /** What the alarm does, apart from shipping the journal. */
  protected abstract alarmJobs(): AlarmJob[];

  /** Whether it has work left that is not in its outbox yet, and that a deletion must wait for. */
  protected hasOpenWork(): boolean {
    return false;
  }

  override async alarm(): Promise<void> {
    if (this.db.exists) return this.#schedule.runDueJobs();
    const { storage } = this.ctx;
    const untilMs = storage.kv.get<number>(DELETED.key) ?? 0;
    await (untilMs > Date.now() ? storage.setAlarm(untilMs) : storage.deleteAll());
  }

  /** Makes one of the calls that its protocol lists as `answeredAsText`. */
  answerAsText(method: string, ...args: unknown[]): string | Promise<string> {
    const calls = this as unknown as Record<string, (...args: unknown[]) => unknown>;
    const answer = calls[method]?.(...args);
    return answer instanceof Promise ? answer.then(JSON.stringify) : JSON.stringify(answer);
  }

  /** One that has never been written to is marked as well, since its first write may be on its way. */
  async deleteForGood(): Promise<Result<boolean>> {
    // guard: dead-credential-delays-no-deletion
    this.journal.stopRecordingRefusals();
    // guard: deletion-waits-for-what-is-owed
    if (this.db.exists && this.#owesSomething()) return ok(false);
    for (const socket of this.ctx.getWebSockets()) socket.close();
    if (this.db.exists) await this.db.deleteAll();
    this.ctx.storage.kv.put(DELETED.key, Date.now() + DELETED.forMs);
    await this.alarm();
    return ok(true);
  }

  /** One synchronous transaction, with its audit events and its alarm. Work that calls `refuse` is rolled back. */
  protected transaction<T>(...given: Work<Stores, T>): Result<T> {
    const [options, work] = given.length === 1 ? [{}, ...given] : given;
    const commit = (stores: Open<Stores>): T => {
      const value = this.db.transaction(() => {
        if (!this.db.exists) this.#create();
        return this.journal.around(() => work(stores));
      });
      // An enclosing transaction could still roll the alarm back, and the schedule would believe it set.
      if (!this.db.inTransaction) this.#schedule.arm(options.alarmSlackMs);
      return value;
    };
    return this.read(options, commit);
  }

  /** Work that needs no transaction. An object with no tables refuses it, and a refusal comes back as a value. */
  protected read<T>(...given: Work<Stores, T>): Result<T> {
    const [{ audit, evenIfEmpty }, work] = given.length === 1 ? [{}, ...given] : given;
    if (!this.db.exists && !evenIfEmpty) return failure(this.#kind.whenAbsent);
    try {
      return ok(work({ ...this.stores, journal: this.journal, nowMs: Date.now() }));
    } catch (thrown) {
      const refused = asFailure(thrown);
      if (!audit || !this.db.exists || refused.recorded) return refused;
      this.transaction(({ journal }) => journal.recordRefusal(audit, refused.error));
      return { ...refused, recorded: true };
    }
  }

  protected openOutbox<Effect>(deliver: Deliver<Effect>): Outbox<Effect> {
    return new Outbox(
      this.db,
      (work) => unwrap(this.transaction(work)),
      (effect, key) => this.#awaiting(deliver(effect, key)),
    );
  }

  protected openCleaning(ended: Ended, steps: CleaningSteps): Cleaning {
    const deleteObjects = (id: string): Promise<boolean> => this.#awaiting(steps.deleteObjects(id));
    return new Cleaning(ended, (work) => unwrap(this.transaction(work)), { ...steps, deleteObjects });
  }

  #awaiting<T>(call: Promise<T>): Promise<T> {
    this.#unanswered++;
    return call.finally(() => this.#unanswered--);
  }

  #owesSomething(): boolean {
    const hasUnsent = this.journal.dueMs() !== null || this.db.has('SELECT 1 FROM outbox');
    // guard: deletion-waits-for-answers
    if (this.#unanswered > 0) return true;
    return hasUnsent || this.#schedule.isBusy || this.hasOpenWork();
  }

  #create(): void {
    // guard: deleted-object-is-not-made-again
    if (this.ctx.storage.kv.get(DELETED.key)) refuse(this.#kind.whenAbsent);
    this.db.create();
    new Cell<string>(this.db, 'name').set(this.#name);
    if (this.env.JURISDICTION) new Cell<string>(this.db, 'jurisdiction').set(this.env.JURISDICTION);
  }
}

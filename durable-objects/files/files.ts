import type { AuditContext } from '../../src/contract/audit-context.ts';
import { type Hit, namesVersion, namesVersionWeakly, type StoredFile } from '../../src/contract/files.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { asFailure, ok, refusal, refuse, type Result } from '../../src/contract/refusals.ts';
import type { Root } from '../../src/search/roots.ts';
import type { StopOrder } from '../authority/protocol.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { Captures, unprovable } from './captures.ts';
import { Erasures } from './erasures.ts';
import { type FileRow, FileStore, fileView } from './file-store.ts';
import { History } from './history.ts';
import {
  type Conditions,
  type FilesProtocol,
  isSharedLineage,
  isWeighedAhead,
  type Lineage,
  type NewFile,
  type Reader,
  type Search,
} from './protocol.ts';
import { Reindexing } from './reindexing.ts';
import { FILES_SCHEMA } from './schema.ts';
import { currentId, findHits } from './search.ts';
import { SearchIndex, wordsSought } from './search-index.ts';
import { WEIGHTS } from './weights.ts';
import { type Work, WorkLimit } from './work-limit.ts';

const recallsOf = (runId: string): string => `recall/${runId}/`;

const NO_SUCH_FILE = refusal('not_found', 'There is no such file.');

function requireVersion(file: FileRow | undefined, { ifMatch, ifNoneMatch }: Conditions): void {
  if (ifMatch !== undefined && !namesVersion(ifMatch, file))
    refuse(
      'conflict',
      file
        ? 'If-Match names another version of the file, or has a weak ETag (W/), which never matches.'
        : 'If-Match names a file that is not there.',
    );
  if (ifNoneMatch !== undefined && namesVersionWeakly(ifNoneMatch, file))
    refuse('conflict', 'The file is there already, and If-None-Match rules that out.');
}

/**
 * A workspace's files, their index, and the record of who read what. They share one object so that a read and its
 * capture, or a proof and its write, are one transaction.
 */
export class Files extends StoredObject implements Served<FilesProtocol> {
  readonly #files = new FileStore(this.db);
  readonly #captures = new Captures(this.db);
  readonly #erasures = new Erasures(this.db);
  readonly #history = new History(this.db);
  readonly #index = new SearchIndex(this.db);
  readonly #reindexing = new Reindexing(this.db);
  readonly #limit = new WorkLimit(this.env);
  readonly #outbox = this.openOutbox<{ order: StopOrder; audit: AuditContext }>(async ({ order, audit }) => {
    const { complete } = await this.objects.authority.stopRun(order, { actor: null, audit });
    if (!complete) refuse('unavailable', 'The run is still being stopped.');
  });

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, { name: 'files', schema: FILES_SCHEMA, whenAbsent: NO_SUCH_FILE });
  }

  weighWrite(bytes: number, audit: AuditContext): Result<void> {
    return this.read({ audit, evenIfEmpty: true }, () => this.#limit.of(audit).admit(WEIGHTS.write(bytes)));
  }

  async put(
    file: NewFile,
    conditions: Conditions,
    lineage: Lineage,
    audit: AuditContext,
    writer?: Reader | null,
  ): Promise<Result<Output<'putFile'>>> {
    const [work, size] = [this.#limit.of(audit), file.content.length];
    const stored = this.transaction({ audit, evenIfEmpty: true }, ({ nowMs }) => {
      if (!isWeighedAhead(size)) work.admit(WEIGHTS.write(size));
      this.#captures.prove(lineage, nowMs);
      const old = this.#files.find(file.path);
      requireVersion(old, conditions);
      if (this.db.bytes > this.db.mostBytes)
        refuse('limit_reached', "The workspace's files and their index have filled its storage.");
      if (writer?.trail?.isFollowed) this.#history.record('write', writer, [file.path], nowMs);
      this.journal.record(audit, { details: { size } });
      this.#removeAt(file.path, work);
      return { ...this.#files.add(file, nowMs), created: !old, indexed: file.document !== null };
    });
    if (stored.ok) await work.payOff();
    return stored;
  }

  async remove(
    target: Checked<'deleteFile'>,
    lineage: Lineage,
    audit: AuditContext,
  ): Promise<Result<StoredFile>> {
    const work = this.#limit.of(audit);
    const removed = this.transaction({ audit }, ({ nowMs }) => {
      work.admit();
      this.#captures.prove(lineage, nowMs);
      const file = this.#require(target);
      this.#removeAt(file.path, work);
      this.journal.record(audit);
      return fileView(file);
    });
    if (removed.ok) await work.payOff();
    return removed;
  }

  get(target: Checked<'getFile'>, reader: Reader | null, audit: AuditContext): Result<Output<'getFile'>> {
    const work = this.#limit.of(audit);
    return this.transaction({ audit }, () => {
      work.admit();
      const file = this.#require(target);
      work.add(WEIGHTS.read(file.size));
      this.#noteRead(reader, [file.path]);
      this.journal.record(audit);
      return { ...fileView(file), content: this.#files.content(file.id) };
    });
  }

  async search(search: Search, reader: Reader | null, audit: AuditContext): Promise<Result<Hit[]>> {
    if (!reader && !this.db.exists) return ok([]);
    const work = this.#limit.of(audit);
    const admitted = this.transaction({ audit, evenIfEmpty: true }, () => work.admit());
    if (!admitted.ok) return admitted;
    // The first search after an upgrade may be what wakes this object, and a few files need not wait for the alarm.
    if (this.#reindexing.dueMs() !== null) this.#reindex();
    const found = await findHits(this.db, search, work).then(ok, asFailure);
    if (!found.ok) return found;
    return this.transaction({ audit }, () => {
      // guard: search-hands-over-only-what-is-still-there
      const hits = found.value.filter((hit) => currentId(this.db, hit) !== null);
      const paths = hits.map((hit) => hit.path);
      this.#noteRead(reader, paths);
      this.journal.record(audit, { details: { paths } });
      return hits.map(({ path, snippet, score }) => ({ path, snippet, score }));
    });
  }

  list(roots: Root[], page: PageQuery, audit: AuditContext | null): Result<Page<StoredFile>> {
    if (!audit) return ok(this.db.exists ? this.#files.list(roots, page) : { items: [], next: null });
    const work = this.#limit.of(audit);
    return this.transaction({ audit, evenIfEmpty: true }, () => {
      work.admit();
      this.journal.record(audit);
      const listed = this.#files.list(roots, page);
      work.add(WEIGHTS.roots(roots.length) + WEIGHTS.rows(listed.items.length));
      return listed;
    });
  }

  async forget(
    { path, dryRun, recall, requestId }: Checked<'forget'>,
    audit: AuditContext,
  ): Promise<Result<Output<'forget'>>> {
    if (dryRun && !this.db.exists)
      return ok({
        erased: 0,
        readers: [],
        readerCount: 0,
        runs: [],
        wrote: [],
        unfollowed: [],
        partial: false,
        complete: true,
      });
    const forgotten = this.transaction({ audit, evenIfEmpty: true }, ({ nowMs }) => {
      const read = this.#history.readersUnder(path, nowMs);
      if (!dryRun) this.#captures.cover(path, nowMs);
      // guard: recall-stops-the-readers-runs
      const runs = recall && !dryRun ? this.#history.takeUnrecalled(path, nowMs) : [];
      for (const run of runs)
        this.#outbox.add(`${recallsOf(run.id)}${run.eraseFromMs}`, {
          order: { ...run, reason: 'it read a file that was forgotten' },
          audit,
        });
      const { erased, complete } = dryRun
        ? { erased: this.#erasures.countVisible(path), complete: true }
        : this.#erasures.begin(path, nowMs, requestId);
      const details = { dryRun, erased, readers: read.readerCount, ...(recall && { recall }) };
      this.journal.record(audit, { outcome: dryRun ? 'allowed' : 'ended', details });
      return { erased, ...read, complete };
    });
    if (!forgotten.ok || dryRun) return forgotten;
    const runs = recall ? this.#history.runsThatRead(path, Date.now()) : [];
    const isRecalled = await this.#outbox.deliverUnder(runs.map(recallsOf));
    const complete = forgotten.value.complete && isRecalled;
    if (complete) this.#erasures.finish(path);
    return ok({ ...forgotten.value, complete });
  }

  prove(lineage: Lineage, keepUntilMs?: number): Result<true> {
    const prove = (): true => {
      if (this.db.exists) this.#captures.prove(lineage, Date.now());
      else if (!lineage.kept.every(isSharedLineage)) unprovable();
      if (keepUntilMs === undefined) return true;
      this.#captures.requireRoom();
      this.#captures.keep([...lineage.kept, ...lineage.fresh], keepUntilMs);
      return true;
    };
    return keepUntilMs === undefined
      ? this.read(EVEN_IF_EMPTY, prove)
      : this.transaction(EVEN_IF_EMPTY, prove);
  }

  findErased(ids: string[]): Result<string[]> {
    return ok(this.db.exists ? this.#captures.erased(ids) : []);
  }

  releaseKeys(keyIds: string[]): Result<void> {
    if (!this.db.exists) return ok(undefined);
    return this.transaction(({ nowMs }) => this.#captures.releaseKeys(keyIds, nowMs));
  }

  protected alarmJobs(): AlarmJob[] {
    return [
      this.#outbox,
      {
        name: 'history',
        dueMs: () => this.#history.nextPruneMs(),
        run: (nowMs) => this.#history.prune(nowMs),
      },
      {
        name: 'erasures',
        dueMs: () => this.#erasures.dueMs(),
        run: (nowMs) => this.transaction(() => this.#erasures.run(nowMs)),
      },
      {
        name: 'sweep',
        dueMs: () => this.#index.nextSweepMs(),
        run: () => this.transaction(() => this.#index.sweep()),
      },
      { name: 'reindexing', dueMs: () => this.#reindexing.dueMs(), run: () => this.#reindex() },
      {
        name: 'captures',
        dueMs: () => this.#captures.nextPruneMs(),
        run: (nowMs) => this.transaction(() => this.#captures.prune(nowMs)),
      },
    ];
  }

  #reindex(): Result<void> {
    return this.transaction(({ nowMs }) => this.#reindexing.run(nowMs));
  }

  #removeAt(path: string, work: Work): void {
    const file = this.#files.at(path);
    if (!file) return;
    this.#files.remove([file], Date.now());
    work.add(WEIGHTS.remove(file.size, wordsSought(file)));
  }

  #noteRead(reader: Reader | null, paths: string[]): void {
    if (!reader) return;
    this.#captures.record(reader, paths, Date.now());
    this.#history.record('read', reader, paths, Date.now());
  }

  #require({ path, ifMatch }: Checked<'getFile'>): FileRow {
    const file = this.#files.find(path) ?? refuse(NO_SUCH_FILE);
    requireVersion(file, { ifMatch });
    return file;
  }
}

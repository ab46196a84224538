import type { AuditContext } from '../../src/contract/audit-context.ts';
import { type Hit, namesVersion, namesVersionWeakly, type StoredFile } from '../../src/contract/files.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { ok, refusal, refuse, type Result } from '../../src/contract/refusals.ts';
import type { Root } from '../../src/search/roots.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { Captures, unprovable } from './captures.ts';
import { Erasures } from './erasures.ts';
import { type FileRow, FileStore, fileView } from './file-store.ts';
import type { Conditions, FilesProtocol, Lineage, NewFile, Reader, Search } from './protocol.ts';
import { FILES_SCHEMA } from './schema.ts';
import { findHits } from './search.ts';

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

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, { name: 'files', schema: FILES_SCHEMA, whenAbsent: NO_SUCH_FILE });
  }

  put(
    file: NewFile,
    conditions: Conditions,
    lineage: Lineage,
    audit: AuditContext,
  ): Result<Output<'putFile'>> {
    return this.transaction({ audit, evenIfEmpty: true }, ({ nowMs }) => {
      this.#captures.prove(lineage, nowMs);
      const old = this.#files.find(file.path);
      requireVersion(old, conditions);
      if (this.db.bytes > LIMITS.workspaceFileBytes)
        refuse('limit_reached', "The workspace's files and their index have filled its storage.");
      this.journal.record(audit, { details: { size: file.content.length } });
      return { ...this.#files.put(file, nowMs), created: !old, indexed: file.document !== null };
    });
  }

  remove(target: Checked<'deleteFile'>, lineage: Lineage, audit: AuditContext): Result<StoredFile> {
    return this.transaction({ audit }, ({ nowMs }) => {
      this.#captures.prove(lineage, nowMs);
      const file = this.#require(target);
      this.#files.remove(file.path);
      this.journal.record(audit);
      return fileView(file);
    });
  }

  get(target: Checked<'getFile'>, reader: Reader | null, audit: AuditContext): Result<Output<'getFile'>> {
    return this.transaction({ audit }, () => {
      const file = this.#require(target);
      if (reader) this.#captures.record(reader, [file.path]);
      this.journal.record(audit);
      return { ...fileView(file), content: this.#files.content(file.id) };
    });
  }

  search(search: Search, reader: Reader | null, audit: AuditContext): Result<Hit[]> {
    if (!reader && !this.db.exists) return ok([]);
    return this.transaction({ audit, evenIfEmpty: true }, () => {
      const hits = findHits(this.db, this.#files, search);
      const paths = hits.map((hit) => hit.path);
      if (reader) this.#captures.record(reader, paths);
      this.journal.record(audit, { details: { paths } });
      return hits;
    });
  }

  list(roots: Root[], page: PageQuery, audit: AuditContext | null): Result<Page<StoredFile>> {
    if (!audit) return ok(this.db.exists ? this.#files.list(roots, page) : { items: [], next: null });
    return this.transaction({ audit, evenIfEmpty: true }, () => {
      this.journal.record(audit);
      return this.#files.list(roots, page);
    });
  }

  forget({ path, dryRun }: Checked<'forget'>, audit: AuditContext): Result<Output<'forget'>> {
    if (dryRun && !this.db.exists) return ok({ erased: 0, readers: [], readerCount: 0, complete: true });
    return this.transaction({ audit, evenIfEmpty: true }, ({ nowMs }) => {
      const read = this.#captures.readersUnder(path);
      if (!dryRun) this.#captures.cover(path);
      const { erased, complete } = dryRun
        ? { erased: this.#erasures.countVisible(path), complete: true }
        : this.#erasures.begin(path, nowMs);
      const details = { dryRun, erased, readers: read.readerCount };
      this.journal.record(audit, { outcome: dryRun ? 'allowed' : 'ended', details });
      return { erased, ...read, complete };
    });
  }

  prove(lineage: Lineage, keepUntilMs?: number): Result<true> {
    const prove = (): true => {
      if (this.db.exists) this.#captures.prove(lineage, Date.now());
      else if (lineage.kept.length > 0) unprovable();
      if (keepUntilMs !== undefined) this.#captures.keep([...lineage.kept, ...lineage.fresh], keepUntilMs);
      return true;
    };
    return keepUntilMs === undefined
      ? this.read(EVEN_IF_EMPTY, prove)
      : this.transaction(EVEN_IF_EMPTY, prove);
  }

  protected alarmJobs(): AlarmJob[] {
    return [
      {
        name: 'erasures',
        dueMs: () => this.#erasures.dueMs(),
        run: (nowMs) => this.transaction(() => this.#erasures.run(nowMs)),
      },
      {
        name: 'captures',
        dueMs: () => this.#captures.nextPruneMs(),
        run: (nowMs) => this.transaction(() => this.#captures.prune(nowMs)),
      },
    ];
  }

  #require({ path, ifMatch }: Checked<'getFile'>): FileRow {
    const file = this.#files.find(path) ?? refuse(NO_SUCH_FILE);
    requireVersion(file, { ifMatch });
    return file;
  }
}

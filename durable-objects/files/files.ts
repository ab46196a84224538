import type { AuditContext } from '../../src/contract/events.ts';
import { type Hit, namesVersion, namesVersionWeakly, type StoredFile } from '../../src/contract/files.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { ok, refusal, refuse, type Result } from '../../src/contract/refusals.ts';
import type { Root } from '../../src/search/roots.ts';
import type { Env } from '../env.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { Captures, unprovable } from './captures.ts';
import { Erasures } from './erasures.ts';
import type { Lineage, Reader } from './lineage.ts';
import { FILES_SCHEMA } from './schema.ts';
import { findHits, type Search } from './search.ts';
import { type FileRow, fileView, type NewFile, Shelf } from './shelf.ts';

const NO_SUCH_FILE = refusal('not_found', 'There is no such file.');

type Conditions = Pick<Checked<'putFile'>, 'ifMatch' | 'ifNoneMatch'>;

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
 * capture, or a proof and its write, are one transaction. The Worker has authorized every call that gets here.
 */
export class Files extends StoredObject {
  readonly #shelf = new Shelf(this.db);
  readonly #captures = new Captures(this.db);
  readonly #erasures = new Erasures(this.db, this.#shelf);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, { name: 'files', schema: FILES_SCHEMA, whenAbsent: NO_SUCH_FILE });
  }

  // Writing. An owner's lineage is empty.

  put(
    file: NewFile,
    conditions: Conditions,
    lineage: Lineage,
    audit: AuditContext,
  ): Result<Output<'putFile'>> {
    return this.establish(audit, (nowMs) => {
      this.#captures.prove(lineage, nowMs);
      const old = this.#shelf.find(file.path);
      requireVersion(old, conditions);
      if (this.db.bytes > LIMITS.workspaceFileBytes)
        refuse('limit_reached', "The workspace's files and their index have filled its storage.");
      this.journal.record(audit, { details: { size: file.content.length } });
      return { ...this.#shelf.put(file, nowMs), created: !old, indexed: file.document !== null };
    });
  }

  remove(target: Checked<'deleteFile'>, lineage: Lineage, audit: AuditContext): Result<StoredFile> {
    return this.decide(audit, (nowMs) => {
      this.#captures.prove(lineage, nowMs);
      const file = this.#require(target);
      this.#shelf.remove(file.path);
      this.journal.record(audit);
      return fileView(file);
    });
  }

  // Reading. An owner is no reader, and leaves no capture.

  get(target: Checked<'getFile'>, reader: Reader | null, audit: AuditContext): Result<Output<'getFile'>> {
    return this.decide(audit, () => {
      const file = this.#require(target);
      if (reader) this.#captures.record(reader, [file.path]);
      this.journal.record(audit);
      return { ...fileView(file), content: this.#shelf.content(file.id) };
    });
  }

  search(search: Search, reader: Reader | null, audit: AuditContext): Result<Hit[]> {
    if (!reader && !this.db.exists) return ok([]);
    return this.establish(audit, () => {
      const hits = findHits(this.db, this.#shelf, search);
      const paths = hits.map((hit) => hit.path);
      if (reader) this.#captures.record(reader, paths);
      this.journal.record(audit, { details: { paths } });
      return hits;
    });
  }

  /** A list hands over no content. An agent's is recorded, as the decision that it is, and an owner's is not. */
  list(roots: Root[], page: PageQuery, audit: AuditContext | null): Result<Page<StoredFile>> {
    if (!audit) return ok(this.db.exists ? this.#shelf.list(roots, page) : { items: [], next: null });
    return this.establish(audit, () => {
      this.journal.record(audit);
      return this.#shelf.list(roots, page);
    });
  }

  // Forgetting

  /** The subtree is hidden and its readers are stopped in this one commit. `complete` says that the bytes are gone too. */
  forget({ path, dryRun }: Checked<'forget'>, audit: AuditContext): Result<Output<'forget'>> {
    if (dryRun && !this.db.exists) return ok({ erased: 0, readers: [], readerCount: 0, complete: true });
    return this.establish(audit, (nowMs) => {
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

  /**
   * Proves that no forget covers a capture of these turns, or refuses with `lineage_erased` or `lineage_unprovable`.
   * Given `keepUntilMs`, it also puts every one of them on record, with its captures, until at least then.
   */
  prove(lineage: Lineage, keepUntilMs?: number): Result<true> {
    const prove = (nowMs: number): true => {
      if (this.db.exists) this.#captures.prove(lineage, nowMs);
      else if (lineage.kept.length > 0) unprovable();
      if (keepUntilMs !== undefined) this.#captures.keep([...lineage.kept, ...lineage.fresh], keepUntilMs);
      return true;
    };
    return keepUntilMs === undefined
      ? this.attempt(null, () => prove(Date.now()))
      : this.establish(null, prove);
  }

  protected chores(): Chore[] {
    return [
      {
        name: 'erasures',
        dueMs: () => this.#erasures.dueMs(),
        run: () => this.commit((nowMs) => this.#erasures.run(nowMs)),
      },
      {
        name: 'captures',
        dueMs: () => this.#captures.nextPruneMs(),
        run: () => this.commit((nowMs) => this.#captures.prune(nowMs)),
      },
    ];
  }

  #require({ path, ifMatch }: Checked<'getFile'>): FileRow {
    const file = this.#shelf.find(path) ?? refuse(NO_SUCH_FILE);
    requireVersion(file, { ifMatch });
    return file;
  }
}

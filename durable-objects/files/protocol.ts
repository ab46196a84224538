import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Hit, StoredFile } from '../../src/contract/files.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import type { Document } from '../../src/search/document.ts';
import type { Phrase } from '../../src/search/query.ts';
import type { Root } from '../../src/search/roots.ts';
import type { CallRules } from '../remote.ts';

/** The turns whose captures a turn answers for. */
export interface Lineage {
  /** Turns that `Files` must have on record. If one is missing, the lineage cannot be proved. */
  kept: string[];
  /** Turns that have read nothing as far as their own agent knows, and so need not be on record yet. */
  fresh: string[];
}

/** All that a shared key does in one run has one lineage, which stands in an ancestry as a turn would. */
export const sharedLineageOf = (keyId: string, runId: string): string => `shared_${keyId}_${runId}`;
export const isSharedLineage = (id: string): boolean => id.startsWith('shared_');

/** A turn that is about to be handed file content, or to write some. */
export interface Reader {
  turnId: string;
  agent: string;
  expiresMs: number;
  /** Whether it has read before, and so must be on record already. */
  captured: boolean;
  /** The lineage of its key, if that is shared. */
  sharedId?: string;
  /** How it appears in the history. `isFollowed` says that whatever it does next belongs to the same run. */
  trail?: { who: string; traceId: string; isFollowed: boolean };
}

/** A file as the Worker hands it over: hashed and broken into terms there, to spare the workspace's one object. */
export interface NewFile {
  path: string;
  content: Uint8Array;
  sha256: string;
  /** Null for a binary file. */
  document: Document | null;
}

/** An agent's write of a file this large is admitted and weighed by `weighWrite`, before the Worker indexes it. */
export const isWeighedAhead = (bytes: number): boolean => bytes > 64 * 1024;

export interface Search {
  /** At least one, and none inside another. */
  roots: Root[];
  phrases: Phrase[];
  limit: number;
}

export type Conditions = Pick<Checked<'putFile'>, 'ifMatch' | 'ifNoneMatch'>;

/** The Worker has authorized every call. An owner's lineage is empty, and an owner is no reader. */
export interface FilesProtocol {
  weighWrite(bytes: number, audit: AuditContext): void;
  put(
    file: NewFile,
    conditions: Conditions,
    lineage: Lineage,
    audit: AuditContext,
    writer?: Reader | null,
  ): Output<'putFile'>;
  remove(target: Checked<'deleteFile'>, lineage: Lineage, audit: AuditContext): StoredFile;
  get(target: Checked<'getFile'>, reader: Reader | null, audit: AuditContext): Output<'getFile'>;
  search(search: Search, reader: Reader | null, audit: AuditContext): Hit[];
  /** A list hands over no content. An agent's is recorded, as the decision that it is, and an owner's is not. */
  list(roots: Root[], page: PageQuery, audit: AuditContext | null): Page<StoredFile>;
  /** The subtree is hidden and its readers are stopped in this one commit. `complete` says that the bytes are gone too, and any runs stopped. */
  forget(order: Checked<'forget'>, audit: AuditContext): Output<'forget'>;
  /**
   * Proves that no forget covers a capture of these turns, or refuses with `lineage_erased` or `lineage_unprovable`.
   * Given `keepUntilMs`, it also puts every one of them on record, with its captures, until at least then.
   */
  prove(lineage: Lineage, keepUntilMs?: number): true;
  /** Those of these lineages that a forget has covered. */
  findErased(ids: string[]): string[];
  /** Says that these keys' agent has been cleaned up, so that none of them will ever be restarted. */
  releaseKeys(keyIds: string[]): void;
}

export const FILES_CALLS: CallRules<FilesProtocol> = { repeatable: ['prove', 'releaseKeys'] };

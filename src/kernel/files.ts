import {
  isWeighedAhead,
  type Lineage,
  type Reader,
  sharedLineageOf,
} from '../../durable-objects/files/protocol.ts';
import { isUnavailable } from '../../durable-objects/remote.ts';
import type { Action } from '../contract/capabilities.ts';
import { type fileOperations, filesResource } from '../contract/files.ts';
import type { Output } from '../contract/operations.ts';
import { readRunId } from '../crypto/run-ids.ts';
import { sha256 } from '../crypto/sha256.ts';
import { toDocumentInSteps } from '../search/document.ts';
import { parseQuery } from '../search/query.ts';
import { decodeText, isBinary, unreadableLine } from '../search/text.ts';
import { authorized } from './authorize.ts';
import { about, type Call, type Handlers, isTurn } from './call.ts';
import { withRoots } from './file-roots.ts';
import { lineageOf } from './lineage.ts';

type FileCall = Call<'owner' | 'turn'>;

/** An owner may do anything. No proof is made here: a read needs none, and `Files` proves a write as it commits. */
function onFile<T>(
  call: FileCall,
  action: Action,
  path: string,
  act: (call: FileCall) => Promise<T>,
  content?: unknown,
): Promise<T> {
  const need = { resource: filesResource(path), action };
  return isTurn(call) ? authorized(call, { need, content, skipProof: true }, act) : about(call, need, act);
}

const writerOf = (call: FileCall): Lineage =>
  isTurn(call) ? lineageOf(call.caller) : { kept: [], fresh: [] };

function readerOf(call: FileCall): Reader | null {
  if (!isTurn(call)) return null;
  const { id, agent, keyId, traceId, ancestry, expiresMs, captured, bare, isOwnRun } = call.caller;
  const sharedId = ancestry.find((each) => each === sharedLineageOf(keyId, traceId));
  // A run from before runs could be stopped may still be going on, and no stop would find it.
  const isFollowed = !isOwnRun && readRunId(call.objects.workspace, traceId) !== undefined;
  // All of a bare key's requests are one reader, or each would add to the history.
  const trail = { who: bare ? (sharedId ?? keyId) : id, traceId, isFollowed };
  return { turnId: id, agent, expiresMs, captured, sharedId, trail };
}

/** Comes before content is released. From then on the turn's own object has each of its effects proved. */
async function noteCapture(call: FileCall): Promise<void> {
  if (!isTurn(call) || call.caller.captured || call.caller.bare) return;
  await call.objects.agent(call.caller.agent).markCaptured(call.caller.id);
}

/** Indexing a large file is work too, which an agent past its rate must not cause. The write itself can go without. */
async function weighAhead({ objects, audit }: FileCall, bytes: number): Promise<void> {
  await objects.files.weighWrite(bytes, audit).catch((thrown: unknown) => {
    if (!isUnavailable(thrown)) throw thrown;
  });
}

export const fileHandlers: Handlers<typeof fileOperations> = {
  putFile(call, { path, content, ...conditions }) {
    const text = decodeText(content);
    const store = async (call: FileCall): Promise<Output<'putFile'>> => {
      if (isTurn(call) && isWeighedAhead(content.length)) await weighAhead(call, content.length);
      const document = isBinary(text) ? null : await toDocumentInSteps(text, () => scheduler.wait(0));
      const file = { path, content, sha256: sha256(content), document };
      const stored = await call.objects.files.put(
        file,
        conditions,
        writerOf(call),
        call.audit,
        readerOf(call),
      );
      const line = stored.indexed && unreadableLine(text);
      const warning = `Line ${line || ''} is not UTF-8, so a search misses the words with such bytes. Save the file as UTF-8.`;
      return line ? { ...stored, warnings: [warning] } : stored;
    };
    // A flow ceiling reads the bytes too, or a false byte-order mark would hide a copied text from it.
    return onFile(call, 'write', path, store, [path, text, content]);
  },

  getFile: (call, target) =>
    onFile(call, 'read', target.path, async (call) => {
      const file = await call.objects.files.get(target, readerOf(call), call.audit);
      await noteCapture(call);
      return file;
    }),

  deleteFile: (call, target) =>
    onFile(call, 'delete', target.path, (call) =>
      call.objects.files.remove(target, writerOf(call), call.audit),
    ),

  listFiles: (call, { under, ...page }) =>
    withRoots(call, 'list', under ? [under] : undefined, (call, roots) =>
      call.objects.files.list(roots, page, isTurn(call) ? call.audit : null),
    ),

  search: (call, { query, roots: named, limit }) =>
    withRoots(call, 'search', named, async (call, roots) => {
      const search = { roots, phrases: parseQuery(query), limit };
      const items = await call.objects.files.search(search, readerOf(call), call.audit);
      if (items.length > 0) await noteCapture(call);
      return { roots: roots.map(({ path }) => path), items };
    }),

  forget: (call, order) =>
    about(call, { resource: filesResource(order.path) }, ({ objects, audit }) =>
      objects.files.forget(order, audit),
    ),
};

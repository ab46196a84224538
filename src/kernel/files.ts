import { createHash } from 'node:crypto';
import type { Lineage, Reader } from '../../durable-objects/files/lineage.ts';
import type { Action } from '../contract/capabilities.ts';
import { type fileOperations, filesResource } from '../contract/files.ts';
import { toDocument } from '../search/document.ts';
import { parseQuery } from '../search/query.ts';
import { decodeText } from '../search/text.ts';
import { authorized } from './authorize.ts';
import { type Call, type Handlers, isTurn } from './call.ts';
import { withRoots } from './file-roots.ts';
import { lineageOf } from './lineage.ts';

type FileCall = Call<'owner' | 'turn'>;

/** An owner may do anything. No proof is made here: a read needs none, and `Files` proves a write as it commits. */
function onFile<T>(
  call: FileCall,
  action: Action,
  path: string,
  act: () => Promise<T>,
  content?: unknown,
): Promise<T> {
  const need = { resource: filesResource(path), action };
  Object.assign(call.audit, need);
  return isTurn(call) ? authorized(call, { need, content, skipProof: true }, act) : act();
}

const writerOf = (call: FileCall): Lineage =>
  isTurn(call) ? lineageOf(call.caller) : { kept: [], fresh: [] };

function readerOf(call: FileCall): Reader | null {
  if (!isTurn(call)) return null;
  const { id, agent, expiresMs, captured } = call.caller;
  return { turnId: id, agent, expiresMs, captured };
}

/** Comes before content is released. From then on the turn's own object has each of its effects proved. */
async function noteCapture(call: FileCall): Promise<void> {
  if (!isTurn(call) || call.caller.captured || call.caller.bare) return;
  await call.objects.agent(call.caller.agent).markCaptured(call.caller.id);
  call.caller.captured = true;
}

export const fileHandlers: Handlers<typeof fileOperations> = {
  putFile(call, { path, content, ...conditions }) {
    const text = decodeText(content);
    // A flow ceiling also reads the bytes as UTF-8, or one stray byte would hide a copied text from it.
    const leaving = [...new Set([path, text ?? '', new TextDecoder().decode(content)])];
    const store = (): ReturnType<typeof call.objects.files.put> => {
      const sha256 = createHash('sha256').update(content).digest('hex');
      const file = { path, content, sha256, document: text === null ? null : toDocument(text) };
      return call.objects.files.put(file, conditions, writerOf(call), call.audit);
    };
    return onFile(call, 'write', path, store, leaving);
  },

  getFile: (call, target) =>
    onFile(call, 'read', target.path, async () => {
      const file = await call.objects.files.get(target, readerOf(call), call.audit);
      await noteCapture(call);
      return file;
    }),

  deleteFile: (call, target) =>
    onFile(call, 'delete', target.path, () => call.objects.files.remove(target, writerOf(call), call.audit)),

  listFiles: (call, { under, ...page }) =>
    withRoots(call, 'list', under ? [under] : undefined, (roots) =>
      call.objects.files.list(roots, page, isTurn(call) ? call.audit : null),
    ),

  search: (call, { query, roots: named, limit }) =>
    withRoots(call, 'search', named, async (roots) => {
      const search = { roots, phrases: parseQuery(query), limit };
      const items = await call.objects.files.search(search, readerOf(call), call.audit);
      if (items.length > 0) await noteCapture(call);
      return { roots: roots.map(({ path }) => path), items };
    }),

  forget: ({ objects, audit }, order) =>
    objects.files.forget(order, Object.assign(audit, { resource: filesResource(order.path) })),
};

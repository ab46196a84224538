import type { Context, Hono } from 'hono';
import { etagOf, FILE_MEDIA, fileOperations, namesVersionWeakly } from '../contract/files.ts';
import { LIMITS } from '../contract/limits.ts';
import { type Operation, refuseField } from '../contract/operation.ts';
import type { Output } from '../contract/operations.ts';
import { perform } from '../kernel/perform.ts';
import { answer, PRIVATE, refusalAnswer } from '../web/answers.ts';
import { readBytes } from '../web/body.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { readQuery } from './request.ts';

const PREFIX = '/v1/files/';
const ROUTE = `${PREFIX}*`;

const CONDITION_HEADERS = { ifMatch: 'if-match', ifNoneMatch: 'if-none-match' };

/** A proxy that compresses an answer makes its ETag weak, and so useless for `If-Match`. */
const UNTRANSFORMED = { ...PRIVATE, 'cache-control': 'no-store, no-transform' };

/** Whatever a file holds and whatever it is called, a browser saves it and runs none of it. */
const INERT = {
  'content-type': FILE_MEDIA,
  'content-disposition': 'attachment',
  'content-security-policy': "default-src 'none'; sandbox",
  ...UNTRANSFORMED,
};

/** Decoded exactly once and before it is checked, so "%2F" is a slash and hides no "..". */
function pathOf(c: Context<HttpEnv>): string {
  try {
    return decodeURIComponent(new URL(c.req.url).pathname).slice(PREFIX.length);
  } catch {
    return refuseField('path', 'has a percent-escape that is not UTF-8; write "%" itself as "%25"');
  }
}

function readTarget(c: Context<HttpEnv>, operation: Operation): Record<string, unknown> {
  const fields = readQuery(c, operation);
  for (const name of ['path', 'content'])
    if (name in fields) refuseField(name, 'does not belong in the query');
  for (const [name, header] of Object.entries(CONDITION_HEADERS)) {
    const tags = c.req.header(header);
    if (tags === undefined || !(name in operation.input.shape)) continue;
    if (name in fields) refuseField(name, 'is given by a header already');
    fields[name] = tags;
  }
  return { ...fields, path: pathOf(c) };
}

function download(file: Output<'getFile'>, held: string | undefined): Response {
  // Last-Modified has whole seconds only.
  const headers = {
    ...INERT,
    etag: etagOf(file),
    'last-modified': new Date(file.updatedAt).toUTCString(),
    'leasehold-updated-at': file.updatedAt,
  };
  return held !== undefined && namesVersionWeakly(held, file)
    ? new Response(null, { status: 304, headers })
    : new Response(file.content, { headers });
}

export function routeFiles(app: Hono<HttpEnv>): void {
  const { putFile, getFile, deleteFile } = fileOperations;

  app.put(ROUTE, async (c) => {
    const result = await perform('putFile', incomingOf(c), async () => {
      if (c.req.header('content-range') !== undefined)
        refuseField('Content-Range', 'is not supported: a PUT replaces the whole file');
      return { ...readTarget(c, putFile), content: await readBytes(c.req.raw, LIMITS.fileBytes) };
    });
    return answer(putFile, result, result.ok ? { ...UNTRANSFORMED, etag: etagOf(result.value) } : {});
  });

  app.get(ROUTE, async (c) => {
    const result = await perform('getFile', incomingOf(c), () => readTarget(c, getFile));
    return result.ok ? download(result.value, c.req.header('if-none-match')) : refusalAnswer(result.error);
  });

  app.delete(ROUTE, async (c) =>
    answer(deleteFile, await perform('deleteFile', incomingOf(c), () => readTarget(c, deleteFile))),
  );
}

import type { JSONWebKeySet } from 'jose';
import { FILE_MEDIA } from '../contract/files.ts';
import { type Input, OPERATIONS, type Output } from '../contract/operations.ts';
import { fetchWithRetry, readJson } from './fetch.ts';
import { fieldError } from './errors.ts';
import type { OperationMethods } from './operations.ts';
import type { CallOptions, ClientOptions } from './options.ts';
import { urlWithQuery } from './wire.ts';

/** The operations whose request or answer is bytes, not JSON. */
export function rawMethods(
  client: ClientOptions,
): Pick<OperationMethods, 'putFile' | 'getFile' | 'exportAudit'> {
  return {
    async putFile({ content, ...target }, options) {
      const request = {
        method: 'PUT',
        url: urlWithQuery(client, OPERATIONS.putFile, target),
        headers: { 'content-type': FILE_MEDIA },
        body: bytesOf(content),
        // A second try could undo another writer's change, or bring back a file that was forgotten in between.
        isRepeatable: false,
        read: readJson,
      };
      return (await fetchWithRetry(client, request, options)) as Output<'putFile'>;
    },

    async getFile(input, options) {
      const url = urlWithQuery(client, OPERATIONS.getFile, input);
      const read = (response: Response): Promise<Output<'getFile'>> => readFile(input, response);
      return fetchWithRetry(client, { method: 'GET', url, isRepeatable: true, read }, options);
    },

    /** Only the start of the answer is timed and retried. The stream takes as long as its reader does. */
    async exportAudit(input = {}, options = {}) {
      const url = urlWithQuery(client, OPERATIONS.exportAudit, input);
      const read = ({ body }: Response): Promise<unknown> => Promise.resolve(body);
      const body = await fetchWithRetry(client, { method: 'GET', url, isRepeatable: true, read }, options);
      const stream = body as Output<'exportAudit'>;
      const { signal } = options;
      return signal ? stream.pipeThrough(new TransformStream<Uint8Array, Uint8Array>(), { signal }) : stream;
    },
  };
}

export async function getPublicKeys(client: ClientOptions, options?: CallOptions): Promise<JSONWebKeySet> {
  const url = urlWithQuery(client, { path: '/.well-known/jwks.json' }, {});
  const request = { method: 'GET', url, isRepeatable: true, isPublic: true, read: readJson };
  return (await fetchWithRetry(client, request, options)) as JSONWebKeySet;
}

/** `fetch` would store anything else as its `toString()`. */
function bytesOf(content: unknown): Uint8Array<ArrayBuffer> | string {
  if (typeof content === 'string' || content instanceof Uint8Array)
    return content as Uint8Array<ArrayBuffer> | string;
  throw fieldError('content', 'must be a string or a Uint8Array');
}

async function readFile({ path }: Input<'getFile'>, response: Response): Promise<Output<'getFile'>> {
  const content = new Uint8Array(await response.arrayBuffer());
  const sha256 = /[0-9a-f]{64}/.exec(response.headers.get('etag') ?? '')?.[0];
  const updatedAt = response.headers.get('leasehold-updated-at');
  if (!sha256 || !updatedAt) throw new Error('the answer lacks the headers of a file');
  return {
    path: OPERATIONS.getFile.input.shape.path.parse(path),
    size: content.length,
    sha256,
    updatedAt,
    content,
  };
}

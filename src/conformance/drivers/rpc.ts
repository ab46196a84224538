import { LeaseholdError } from '../../client/index.ts';
import { refusal } from '../../contract/refusals.ts';

const TIMEOUT_MS = 120_000;

export type Post = (init: RequestInit) => Promise<Response>;

interface RpcRequest {
  credential: string;
  headers: Record<string, string>;
  method: string;
  params: object;
}

/** Posts one JSON-RPC request. Getting no answer is an outage, which decides no row. */
export const postRpc = (post: Post, { credential, headers, method, params }: RpcRequest): Promise<Response> =>
  post({
    method: 'POST',
    headers: { authorization: `Bearer ${credential}`, 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((thrown: unknown) => {
    throw new LeaseholdError(refusal('unavailable', `No answer to ${method}: ${String(thrown)}`));
  });

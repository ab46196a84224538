// MCP 2026-07-28 by hand, for what an official client would never send or would hide.
import { decodeJwt } from 'jose';
import { expect } from 'vitest';
import type { ReceiptClaims } from '../../src/contract/tools.ts';
import { OLD_VERSION, TASKS, VERSION } from './scripted.ts';

export const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
const META = {
  'io.modelcontextprotocol/protocolVersion': VERSION,
  [CAPABILITIES]: { extensions: TASKS, elicitation: { form: {} } },
};

/** A slow answer comes as the last event of a stream. */
export async function answerIn(response: Response): Promise<any> {
  const text = await response.text();
  return JSON.parse(text.match(/(?<=^data: )[^\n]+/gm)?.at(-1) ?? text);
}

export function caller(send: (init: RequestInit) => Promise<Response>, token: string) {
  function post(method: string, params: any = {}, headers = {}, respell = (body: string) => body) {
    const name = params.name ?? params.uri ?? params.taskId;
    return send({
      method: 'POST',
      headers: {
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        'mcp-protocol-version': VERSION,
        'mcp-method': method,
        ...(name && { 'mcp-name': name }),
        ...headers,
      },
      body: respell(
        JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method,
          params: { ...params, _meta: { ...META, ...params._meta } },
        }),
      ),
    });
  }
  /** The JSON-RPC message that answers. */
  const rpc = async (...request: Parameters<typeof post>): Promise<any> => answerIn(await post(...request));
  return {
    post,
    rpc,
    names: async (): Promise<string[]> => result(await rpc('tools/list')).tools.map(({ name }: any) => name),
    call: (name: string, args = {}, more = {}) => rpc('tools/call', { name, arguments: args, ...more }),
    poll: ({ taskId }: { taskId: string }) => rpc('tasks/get', { taskId }),
    update: ({ taskId }: { taskId: string }, inputResponses: object) =>
      rpc('tasks/update', { taskId, inputResponses }),
  };
}

/** The same for 2025-11-25, once it has connected. `heard` has all that came before an answer. */
export async function oldCaller(
  send: (init: RequestInit) => Promise<Response>,
  token: string,
  capabilities = {},
) {
  const headers: Record<string, string> = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': OLD_VERSION,
  };
  const heard: any[] = [];
  let lastId = 0;
  const post = (message: object) =>
    send({ method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...message }) });
  async function rpc(method: string, params: any = {}, id = ++lastId): Promise<any> {
    const response = await post({ id, method, params });
    if (!response.headers.get('content-type')?.includes('event-stream')) return response.json();
    let text = '';
    for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
      const lines = (text + chunk).split('\n');
      text = lines.pop()!;
      heard.push(
        ...lines.filter((line) => line.startsWith('data: {')).map((line) => JSON.parse(line.slice(6))),
      );
    }
    return heard.splice(
      heard.findIndex((message) => message.id === id),
      1,
    )[0];
  }
  const params = { protocolVersion: OLD_VERSION, capabilities, clientInfo: { name: 'test', version: '1' } };
  const greeted = await post({ id: 0, method: 'initialize', params });
  headers['mcp-session-id'] = greeted.headers.get('mcp-session-id')!;
  return {
    greeting: result(await answerIn(greeted)),
    headers,
    heard,
    post,
    rpc,
    call: (name: string, args = {}, more = {}) => rpc('tools/call', { name, arguments: args, ...more }),
    cancel: (requestId = lastId) => post({ method: 'notifications/cancelled', params: { requestId } }),
    end: () => send({ method: 'DELETE', headers }),
  };
}

export function result(answer: any) {
  expect(answer.error ?? answer.result._meta?.['leasehold/error']).toBeUndefined();
  return answer.result;
}

/** What Leasehold put beside a result or an error. */
export const beside = (answer: any) => answer._meta ?? answer.error?.data ?? answer.result?._meta;
export const receiptOf = (answer: any): string => beside(answer)['leasehold/receipt'];
export const claimsOf = (answer: any) => decodeJwt<ReceiptClaims>(receiptOf(answer));

/** Every refusal comes with a receipt that says so. */
export function refusal(answer: any, code: string) {
  expect(beside(answer)?.['leasehold/error'] ?? answer).toMatchObject({ code });
  expect(claimsOf(answer)).toMatchObject({ outcome: 'refused', code });
  if (answer.result) expect(answer.result.isError).toBe(true);
  return beside(answer)['leasehold/error'];
}

/** A call that left is never called refused. */
export function departed(answer: any, code: string) {
  const error = beside(answer)?.['leasehold/error'];
  expect(error ?? answer).toMatchObject({ code, retryable: false, details: { departed: true } });
  expect(claimsOf(answer)).toMatchObject({ outcome: 'allowed', code, departed: true });
  if (answer.result) expect(answer.result.content[0].text).toMatch(/^No answer .*may have run/);
  return error;
}

export const accept = (text: string, key = 'q') => ({ [key]: { action: 'accept', content: { text } } });
export const mayCall = (path: string) => ({ resource: `tools/${path}`, actions: ['call' as const] });
export const mentions = (value: unknown, text: string) => JSON.stringify(value).includes(text);

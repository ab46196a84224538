// A2A callers of the real Worker: the official client under either version, and plain JSON-RPC for what it cannot send.
import { SendMessageRequest } from '@a2a-js/sdk';
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import { http, ORIGIN, take, workspace } from '../support/world.ts';

export const VERSIONS = ['1.0', '0.3'] as const;
export type Version = (typeof VERSIONS)[number];

/** Under 0.3 it has only what an old client reads: the card for a request with no version, less its 1.0 field. */
export async function officialClient({ token }: { token: string }, version: Version, agent = 'bob') {
  const fetchImpl = ((url: string, init: RequestInit) =>
    http(String(url), { ...init, token })) as typeof fetch;
  const options = { fetchImpl, legacyCompat: { enabled: version === '0.3' } };
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory(options)],
    cardResolver: new DefaultAgentCardResolver(options),
  });
  if (version === '1.0') return factory.createFromUrl(`${ORIGIN}/a2a/${agent}/`);
  const card = await (await http(`/a2a/${agent}/.well-known/agent-card.json`)).json<any>();
  return factory.createFromAgentCard({ ...card, supportedInterfaces: undefined });
}

export const message = (fields: object = {}) => ({
  messageId: crypto.randomUUID(),
  role: 'ROLE_USER',
  parts: [{ text: 'hello' }],
  ...fields,
});

export const sending = (fields: object = {}, configuration: object = {}) =>
  SendMessageRequest.fromJSON({ message: message(fields), configuration });

export const AT_ONCE = { returnImmediately: true };

export function plainClient({ token }: { token?: string }, version: string = '1.0', agent = 'bob') {
  const post = (body: string) =>
    http(`/a2a/${agent}/`, { method: 'POST', token, body, headers: { 'a2a-version': version } });
  const request = (method: string, params: unknown) =>
    post(JSON.stringify({ jsonrpc: '2.0', id: 7, method, params }));
  const call = async (method: string, params: unknown) => (await request(method, params)).json<any>();
  const start = async (fields: object = {}) =>
    (await call('SendMessage', { message: message(fields), configuration: AT_ONCE })).result.task;
  return { post, request, call, start };
}

/** Alice may message Bob. `answer` has him take the next message and reply to it. */
export async function talking() {
  const w = await workspace();
  const pair = await w.pair();
  async function answer(payload: unknown) {
    const got = (await take(pair.device, 1))[0]!;
    await pair.bob.reply({ sessionId: got.sessionId, messageId: got.messageId, payload });
    return got;
  }
  return { w, ...pair, answer };
}

export const refusalIn = (answer: any) => answer.error?.data.at(-1).code;

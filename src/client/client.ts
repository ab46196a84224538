import type { JSONWebKeySet } from 'jose';
import type { Input, Output } from '../contract/operations.ts';
import { openSocket } from './listen/open-socket.ts';
import { listen } from './listen/listen.ts';
import type { Handler, Listener, ListenOptions } from './listen/types.ts';
import { type OperationMethods, operationMethods } from './operations.ts';
import type { CallOptions, ClientOptions } from './options.ts';
import { getPublicKeys, rawMethods } from './raw.ts';
import { type LoopMethods, loopMethods } from './loops.ts';
import { request } from './request.ts';
import { checkUrl } from './wire.ts';

export interface Client extends OperationMethods, LoopMethods {
  /** A client with the same settings and another credential. */
  as: (credential: string) => Client;
  /** The keys that audit exports and receipts verify against. */
  getPublicKeys: (options?: CallOptions) => Promise<JSONWebKeySet>;
  /** Runs `handler` for each of the agent's messages until stopped. It takes an agent key or a device token. */
  listen: <Payload = unknown>(handler: Handler<Payload>, options?: ListenOptions) => Listener;
  /** Opens a turn, runs `work` in it, and closes it however `work` ends. It takes an agent key. */
  withTurn: <Value>(
    purpose: string | Input<'openTurn'>,
    work: (turn: TurnClient) => Value | Promise<Value>,
  ) => Promise<Value>;
}

/** A client that holds a turn's token, with the turn's own fields beside its methods. */
export type TurnClient = Client & Output<'openTurn'>;

export function createClient(options: ClientOptions): Client {
  checkUrl(options.url);
  const methods = operationMethods(options);
  const client: Client = {
    ...methods,
    ...rawMethods(options),
    ...loopMethods(methods),
    request: (input, call) => request(methods, input, call),
    as: (credential) => createClient({ ...options, credential }),
    openSocket: (input = {}, call = {}) => openSocket(options, input, call),
    getPublicKeys: (call) => getPublicKeys(options, call),
    listen: (handler, settings) => listen(options, handler as Handler, settings),
    async withTurn(purpose, work) {
      const opened = await client.openTurn(typeof purpose === 'string' ? { purpose } : purpose);
      const turn = { ...client.as(opened.token), ...opened };
      try {
        return await work(turn);
      } finally {
        // The outcome of the work matters more: a turn that could not be closed has ended already, or expires.
        await turn.closeTurn({ id: turn.id }).catch(() => undefined);
      }
    },
  };
  return client;
}

import type { Input } from '../contract/operations.ts';
import type { Client, Handler, TurnClient } from './interface.ts';
import { openSocket } from './listen/open-socket.ts';
import { listen } from './listen/listen.ts';
import { operationMethods } from './operations.ts';
import type { ClientOptions } from './options.ts';
import { getPublicKeys, rawMethods } from './raw.ts';
import { loopMethods } from './loops.ts';
import { request } from './request.ts';
import { checkUrl } from './wire.ts';

export function createClient(options: ClientOptions): Client {
  checkUrl(options.url);
  const methods = operationMethods(options);
  const openTurn = async (input: Input<'openTurn'>): Promise<TurnClient> => {
    const opened = await methods.openTurn(input);
    return { ...client.as(opened.token), ...opened };
  };
  const client: Client = {
    ...methods,
    ...rawMethods(options),
    ...loopMethods(methods),
    request: (input, call) => request(methods, input, call),
    as: (credential) => createClient({ ...options, credential }),
    openSocket: (input = {}, call = {}) => openSocket(options, input, call),
    getPublicKeys: (call) => getPublicKeys(options, call),
    listen: (handler, settings) => listen(options, openTurn, handler as Handler, settings),
    async withTurn(purpose, work) {
      const turn = await openTurn(typeof purpose === 'string' ? { purpose } : purpose);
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

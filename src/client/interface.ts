// What a client offers, and what its listener hands a handler. Each leads to the other.
import type { JSONWebKeySet } from 'jose';
import type { Message } from '../contract/inbox.ts';
import type { Input, Output } from '../contract/operations.ts';
import type { Listener, ListenOptions } from './listen/types.ts';
import type { LoopMethods } from './loops.ts';
import type { OperationMethods } from './operations.ts';
import type { CallOptions } from './options.ts';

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

/**
 * What it returns is the reply, or if that is undefined the message is simply done. If it throws, the message is
 * offered again, up to the attempt limit. `signal` fires when the work is no longer wanted, and its reason says why.
 */
export type Handler<Payload = unknown> = (
  message: Omit<Message, 'payload'> & { payload: Payload },
  context: HandlerContext,
) => unknown;

export interface HandlerContext {
  signal: AbortSignal;
  /**
   * A turn in the message's run, so that stopping the run stops what the handler does. It is opened on the first call,
   * carries the reply, and is closed after the handler. It takes an agent key.
   */
  turn: (settings?: TurnSettings) => Promise<TurnClient>;
}

export type TurnSettings = Pick<Input<'openTurn'>, 'purpose' | 'ttlSeconds' | 'grantIds'>;

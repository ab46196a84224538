import type { Operation } from '../contract/operation.ts';
import { type Input, type OperationName, OPERATIONS, type Output } from '../contract/operations.ts';
import { callOperation, type CallOptions, type ClientOptions } from './connection.ts';

export { LeaseholdError } from './errors.ts';
export type { CallOptions, ClientOptions, Input, OperationName, Output };

/** One method for each operation of the contract, under the operation's name. */
export type Client = {
  [Name in OperationName]: object extends Input<Name>
    ? (input?: Input<Name>, options?: CallOptions) => Promise<Output<Name>>
    : (input: Input<Name>, options?: CallOptions) => Promise<Output<Name>>;
};

export function createClient(client: ClientOptions): Client {
  const methods = Object.entries<Operation>(OPERATIONS).map(([name, operation]) => [
    name,
    (input: object = {}, options?: CallOptions) => callOperation(client, operation, input, options),
  ]);
  return Object.fromEntries(methods) as Client;
}

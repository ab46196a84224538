import type { Input, OperationName, Output } from './operations.ts';
import type { Result } from './refusals.ts';

/** A key or a token. A bare agent key may come with the purpose of its request. */
export type Presenting = string | { credential: string; purpose?: string };

/** A socket cannot cross RPC. It is opened through the binding's `fetch`. */
export type BoundName = Exclude<OperationName, 'openSocket'>;

export type BoundOperations = {
  [Name in BoundName]: (
    as: Presenting,
    ...input: object extends Input<Name> ? [input?: Input<Name>] : [input: Input<Name>]
  ) => Promise<Result<Output<Name>>>;
};

/** The type of a service binding to the `Leasehold` entrypoint. */
export interface LeaseholdBinding extends BoundOperations {
  /** The HTTP API, for sockets and MCP. The URL's host does not matter. */
  fetch(url: string, init?: RequestInit): Promise<Response>;
}

import type { BoundName } from '../../contract/binding.ts';
import type { Input, Output } from '../../contract/operations.ts';
import type { McpConnection } from './mcp-connection.ts';

export const FACES = ['http', 'mcp', 'binding', 'a2a'] as const;
export type Face = (typeof FACES)[number];

/** Each operation gives its answer or throws `LeaseholdError`, whichever way it went. */
export type Calls = { [Name in BoundName]: (input: Input<Name>) => Promise<Output<Name>> };

/** The holder of one credential. */
export interface Actor extends Calls {
  mcp: McpConnection;
}

/** The service's HTTP routes, for what is no operation. */
export interface Routes {
  url: string;
  fetch(url: string, init: RequestInit): Promise<Response>;
}

/** One face of the service. The rows are written against this, and do not know which they have. */
export interface Driver {
  face: Face;
  routes: Routes;
  as(credential: string): Actor;
}

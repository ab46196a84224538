import type * as z from 'zod';
import { agentOperations } from './agents.ts';
import { auditOperations } from './audit.ts';
import { fileOperations } from './files.ts';
import { grantOperations } from './grants.ts';
import { inboxOperations } from './inbox.ts';
import { keyOperations } from './keys.ts';
import { messageOperations } from './messages.ts';
import { sessionOperations } from './sessions.ts';
import { toolOperations } from './tools.ts';
import { turnOperations } from './turns.ts';
import { workspaceOperations } from './workspaces.ts';

/** The operations under the headings that the API reference gives them. */
export const OPERATION_GROUPS = {
  Workspaces: workspaceOperations,
  Agents: agentOperations,
  Keys: keyOperations,
  Grants: grantOperations,
  Turns: turnOperations,
  Sessions: sessionOperations,
  Messages: messageOperations,
  Receiving: inboxOperations,
  Files: fileOperations,
  Tools: toolOperations,
  Audit: auditOperations,
};

/** Everything that Leasehold does. The routes, the OpenAPI document, the binding and the client come from it. */
export const OPERATIONS = {
  ...workspaceOperations,
  ...agentOperations,
  ...keyOperations,
  ...grantOperations,
  ...turnOperations,
  ...sessionOperations,
  ...messageOperations,
  ...inboxOperations,
  ...fileOperations,
  ...toolOperations,
  ...auditOperations,
};

export type Operations = typeof OPERATIONS;
export type OperationName = keyof Operations;

/** What a caller writes. */
export type Input<Name extends OperationName> = z.input<Operations[Name]['input']>;
/** The same once it is checked, with its defaults filled in. */
export type Checked<Name extends OperationName> = z.output<Operations[Name]['input']>;
export type Output<Name extends OperationName> = z.output<Operations[Name]['output']>;

import type * as z from 'zod';
import { a2aOperations } from './a2a.ts';
import { agentOperations } from './agents.ts';
import { approvalOperations } from './approvals.ts';
import { auditOperations } from './audit.ts';
import { fileOperations } from './files.ts';
import { grantOperations } from './grants.ts';
import { inboxOperations } from './inbox.ts';
import { keyOperations } from './keys.ts';
import { mcpOperations } from './mcp.ts';
import { messageOperations } from './messages.ts';
import { runOperations } from './runs.ts';
import { sessionOperations } from './sessions.ts';
import { signInOperations } from './sign-in.ts';
import { taskOperations } from './tools.ts';
import { turnOperations } from './turns.ts';
import { upstreamOperations } from './upstreams.ts';
import { webhookOperations } from './webhooks.ts';
import { workspaceOperations } from './workspaces.ts';

/** The operations under the headings that the API reference gives them. */
export const OPERATION_GROUPS = {
  Workspaces: workspaceOperations,
  Agents: agentOperations,
  Keys: { ...keyOperations, ...signInOperations },
  Grants: grantOperations,
  Approvals: approvalOperations,
  Turns: turnOperations,
  Runs: runOperations,
  Sessions: sessionOperations,
  Messages: messageOperations,
  Receiving: inboxOperations,
  Files: fileOperations,
  Tools: { ...upstreamOperations, ...taskOperations },
  Audit: auditOperations,
  Webhooks: webhookOperations,
};

/** The operations with an HTTP route. The routes, the OpenAPI document, the binding and the client come from it. */
export const OPERATIONS = {
  ...workspaceOperations,
  ...agentOperations,
  ...keyOperations,
  ...signInOperations,
  ...grantOperations,
  ...approvalOperations,
  ...turnOperations,
  ...runOperations,
  ...sessionOperations,
  ...messageOperations,
  ...inboxOperations,
  ...fileOperations,
  ...upstreamOperations,
  ...taskOperations,
  ...auditOperations,
  ...webhookOperations,
};

/** Everything that Leasehold does. */
export const ALL_OPERATIONS = { ...OPERATIONS, ...mcpOperations, ...a2aOperations };

export type Operations = typeof ALL_OPERATIONS;
export type OperationName = keyof typeof OPERATIONS;

/** What a caller writes. */
export type Input<Name extends keyof Operations> = z.input<Operations[Name]['input']>;
/** The same once it is checked, with its defaults filled in. */
export type Checked<Name extends keyof Operations> = z.output<Operations[Name]['input']>;
export type Output<Name extends keyof Operations> = z.output<Operations[Name]['output']>;

import type { Operations } from '../contract/operations.ts';
import { a2aHandlers } from './a2a.ts';
import { agentHandlers } from './agents.ts';
import { approvalHandlers } from './approvals.ts';
import { auditHandlers } from './audit.ts';
import type { Handlers } from './call.ts';
import { getDelivery, listDeliveries, recallMessage } from './deliveries.ts';
import { fileHandlers } from './files.ts';
import { grantHandlers } from './grants.ts';
import { keyHandlers } from './keys.ts';
import { mcpSessionHandlers } from './mcp-session.ts';
import { inboxHandlers } from './receive.ts';
import { reply } from './reply.ts';
import { request } from './request.ts';
import { runHandlers } from './runs.ts';
import { send, sendBatch } from './send.ts';
import { sessionHandlers } from './sessions.ts';
import { signInHandlers } from './sign-in/consent.ts';
import { callTool } from './tools/call-tool.ts';
import { contentHandlers } from './tools/content.ts';
import { followUpHandlers } from './tools/follow-up.ts';
import { listHandlers } from './tools/lists.ts';
import { taskHandlers } from './tools/tasks.ts';
import { upstreamHandlers } from './tools/upstreams.ts';
import { turnHandlers } from './turns.ts';
import { webhookHandlers } from './webhooks.ts';
import { workspaceHandlers } from './workspaces.ts';

export const HANDLERS: Handlers<Operations> = {
  ...workspaceHandlers,
  ...agentHandlers,
  ...keyHandlers,
  ...signInHandlers,
  ...grantHandlers,
  ...approvalHandlers,
  ...turnHandlers,
  ...runHandlers,
  ...sessionHandlers,
  send,
  sendBatch,
  request,
  reply,
  getDelivery,
  listDeliveries,
  recallMessage,
  ...a2aHandlers,
  ...inboxHandlers,
  ...fileHandlers,
  ...upstreamHandlers,
  ...taskHandlers,
  acknowledge: () => Promise.resolve({}),
  ...mcpSessionHandlers,
  ...listHandlers,
  callTool,
  ...contentHandlers,
  ...followUpHandlers,
  ...auditHandlers,
  ...webhookHandlers,
};

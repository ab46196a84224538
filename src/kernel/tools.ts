import { refuse } from '../contract/refusals.ts';
import type { toolOperations } from '../contract/tools.ts';
import type { Handlers } from './call.ts';
import { deleteUpstream, getUpstream, listUpstreams, putUpstream } from './tools/upstreams.ts';

export const toolHandlers: Handlers<typeof toolOperations> = {
  putUpstream,
  deleteUpstream,
  getUpstream,
  listUpstreams,
  // Nothing can open a task or read untrusted text until /mcp is served.
  listTasks: () => Promise.resolve({ items: [], next: null }),
  getTask: () => refuse('not_found', 'There is no such task.'),
  listTaskReceipts: () => refuse('not_found', 'There is no such task.'),
  clearSeen: (_call, { id }) => Promise.resolve({ agent: id, clearedBytes: 0 }),
};

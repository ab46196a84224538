import type { toolOperations } from '../contract/tools.ts';
import type { Handlers } from './call.ts';
import { clearSeen, getTask, listTaskReceipts, listTasks } from './tools/tasks.ts';
import { deleteUpstream, getUpstream, listUpstreams, putUpstream } from './tools/upstreams.ts';

export const toolHandlers: Handlers<typeof toolOperations> = {
  putUpstream,
  deleteUpstream,
  getUpstream,
  listUpstreams,
  listTasks,
  getTask,
  listTaskReceipts,
  clearSeen,
};

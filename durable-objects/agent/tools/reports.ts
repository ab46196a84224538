import { LIMITS } from '../../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../../src/contract/operation.ts';
import { refuse } from '../../../src/contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../../../src/contract/tools.ts';
import type { ToolJob } from '../../../src/tasks/job.ts';
import { isTask } from '../../../src/tasks/life.ts';
import { rowAfter, toPage } from '../../storage/pages.ts';
import type { TaskReport } from '../protocol.ts';
import type { Stores } from '../stores.ts';

export const reportOf = ({ jobs }: Stores, task: ToolJob): TaskReport => ({
  ...task,
  receiptIds: task.ending ? jobs.receiptIds(task) : [],
});

function requireTask({ jobs }: Stores, id: string): ToolJob {
  const job = jobs.find(id);
  return job && isTask(job) ? job : refuse('not_found', 'There is no such task.');
}

export function taskInFull(stores: Stores, id: string): TaskReport & { outcome: string | null } {
  const task = requireTask(stores, id);
  return {
    ...reportOf(stores, task),
    outcome: task.ending && !task.erased ? stores.jobs.outcome(task) : null,
  };
}

/** A page ends early once its closing records are long. */
export function tasksPage(
  stores: Stores,
  query: PageQuery & { status?: TaskStatus; newest?: number },
): Page<TaskReport> {
  const skipped = query.newest ? stores.jobs.rowBeforeNewest(query.newest, query.status) : 0;
  const tasks = stores.jobs.tasksAfter(Math.max(rowAfter(query), skipped), query.limit + 1, query.status);
  let receipts = 0;
  const full = tasks.findIndex(({ exchanges }) => (receipts += exchanges) > LIMITS.exchangesPerTask);
  return toPage(tasks, full < 0 ? query.limit : Math.max(1, full), 'n', (task) => reportOf(stores, task));
}

export const receiptsPage = (stores: Stores, id: string, query: PageQuery): Page<ReceiptClaims> =>
  toPage(
    stores.jobs.receiptsAfter(requireTask(stores, id), rowAfter(query), query.limit + 1),
    query.limit,
    'seq',
    ({ claims }) => JSON.parse(claims) as ReceiptClaims,
  );

import { LIMITS } from '../../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../../src/contract/operation.ts';
import { refuse } from '../../../src/contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../../../src/contract/tools.ts';
import { rowAfter, toPage } from '../../storage/pages.ts';
import type { ToolBooks } from './books.ts';
import type { StoredJob } from './jobs.ts';

/** A task, with the ids of its receipts once it has closed. */
export type TaskReport = StoredJob & { receiptIds: string[] };

export const reportOf = ({ jobs }: ToolBooks, task: StoredJob): TaskReport => ({
  ...task,
  receiptIds: task.ending ? jobs.receiptIds(task) : [],
});

function requireTask({ jobs }: ToolBooks, id: string): StoredJob {
  const job = jobs.find(id);
  return job?.stage === 'task' || job?.stage === 'closed'
    ? job
    : refuse('not_found', 'There is no such task.');
}

export function taskInFull(books: ToolBooks, id: string): TaskReport & { outcome: string | null } {
  const task = requireTask(books, id);
  return { ...reportOf(books, task), outcome: task.ending && books.jobs.outcome(task) };
}

/** A page ends early once its closing records are long. */
export function tasksPage(books: ToolBooks, query: PageQuery & { status?: TaskStatus }): Page<TaskReport> {
  const tasks = books.jobs.tasksAfter(rowAfter(query), query.limit + 1, query.status);
  let receipts = 0;
  const full = tasks.findIndex(({ exchanges }) => (receipts += exchanges) > LIMITS.exchangesPerTask);
  return toPage(
    tasks,
    full < 0 ? query.limit : Math.max(1, full),
    ({ n }) => n,
    (task) => reportOf(books, task),
  );
}

export const receiptsPage = (books: ToolBooks, id: string, query: PageQuery): Page<ReceiptClaims> =>
  toPage(
    books.jobs.receiptsAfter(requireTask(books, id), rowAfter(query), query.limit + 1),
    query.limit,
    ({ seq }) => seq,
    ({ claims }) => JSON.parse(claims) as ReceiptClaims,
  );

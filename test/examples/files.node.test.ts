import { expect, it } from 'vitest';
import { sharedServer } from '../support/server.ts';
import { runExample } from './run.ts';

const server = await sharedServer();

it('shares files', async () => {
  expect(await runExample('07-shared-files.mjs', server)).toEqual([
    'agent     roots                     hits for "launch"',
    'support   Public                    1: Public/news.md',
    'planner   Product, Public           2: Product/plan.md, Public/news.md',
    'director  Finance, Product, Public  3: Finance/budget.md, Product/plan.md, Public/news.md',
    '',
    'support searches Finance: no_matching_grant',
    'the owner forgot 1 file, read by director',
    "support starts a child of the director's turn: lineage_erased",
    "support starts a child of the planner's turn: allowed",
    'the director starts afresh: allowed',
  ]);
});

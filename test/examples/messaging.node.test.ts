import { afterAll, expect, it } from 'vitest';
import { serve } from '../support/server.ts';
import { runExample } from './run.ts';

const server = await serve();
afterAll(() => server.stop());

it('sends and receives', async () => {
  expect(await runExample('01-send-and-receive.mjs', server)).toEqual([
    'planner sent a message (parked: true)',
    'reviewer got "Review the launch plan" from planner',
    'planner sees the delivery as runtime_acked',
    'reviewer may not write first: no_matching_grant',
  ]);
});

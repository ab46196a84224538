import { expect, it, onTestFinished } from 'vitest';
import { serve } from '../support/server.ts';
import { runExample } from './run.ts';

it('bridges a stock A2A client to a stock A2A server, whose task a revoke cancels', async () => {
  const server = await serve();
  onTestFinished(() => server.stop());
  expect(await runExample('13-a2a-bridge.mjs', server)).toEqual([
    'TASK_STATE_COMPLETED: 6 words',
    'TASK_STATE_FAILED: The server answered TASK_STATE_REJECTED',
    'TASK_STATE_CANCELED: route_lease_revoked',
    "the server's task was cancelled too",
  ]);
});

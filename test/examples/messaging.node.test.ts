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

it('requests and replies', async () => {
  expect(await runExample('02-request-and-reply.mjs', server)).toEqual([
    'reviewer is asked by planner, for launch-review',
    '"deploy" is rejected',
    'reviewer is asked by planner, for launch-review',
    '"deploy, roll back if it fails" is approved',
  ]);
});

it('revokes a running handler', async () => {
  expect(await runExample('03-revoke-a-running-handler.mjs', server)).toEqual([
    'deployer begins on europe',
    'owner revoked: 0 stopped, 3 exposed, 0 delivered',
    "the handler's signal fired: route_lease_revoked",
    'a late reply is refused: route_lease_revoked',
    'another send is refused: route_lease_revoked',
  ]);
});

import { expect, it } from 'vitest';
import { sharedServer } from '../support/server.ts';
import { isInstalled, runExample } from './run.ts';

const server = await sharedServer();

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

it.skipIf(!isInstalled('bash') || !isInstalled('curl'))('does the same in plain curl', async () => {
  const lines = await runExample('04-plain-curl.sh', server);
  expect(lines.filter((line) => !line.startsWith('# ')).map((line) => JSON.parse(line))).toMatchObject([
    { status: 'accepted', messageId: 'plan-1' },
    { items: [{ sender: 'planner', payload: 'Review the plan' }] },
    { state: 'runtime_acked' },
    { reply: { payload: 'Approved' } },
    { items: [{ messageId: 'plan-2' }] },
    { complete: true, stopped: 0, exposed: 1, delivered: 1 },
    { items: [{ state: 'revoked', error: { code: 'route_lease_revoked' } }] },
    { status: 'denied', error: { code: 'route_lease_revoked' } },
  ]);
});

it.skipIf(!isInstalled('python3'))('receives in Python', async () => {
  expect(await runExample('05-python-receiver.py', server)).toEqual([
    'counter got "what an owner takes back stops" from planner',
    'planner got {"words": 6}',
    'counter got "this one is revoked halfway" from planner',
    'the reply was refused: route_lease_revoked',
  ]);
});

it('spawns five researchers on one allowance, and stops one', async () => {
  expect(await runExample('06-orchestrator.mjs', server)).toEqual([
    'round 1: 5 accepted; 7 uses left',
    'orchestrator.forums is halted, and 1 of its messages never left',
    'round 2: 4 accepted, 1 turn_ended; 3 uses left',
    'round 3: 3 accepted, 1 grant_exhausted, 1 turn_ended; 0 uses left',
    'after the revoke: 4 ancestor_revoked, 1 turn_ended; 0 uses left',
  ]);
});

it('stops one run of two that pass through the same agents', async () => {
  expect(await runExample('10-stop-a-run.mjs', server)).toEqual([
    'billing passed on "refund 900" (in the same run: true)',
    'billing passed on "pay 40" (in the same run: true)',
    'a stop would catch 1 message that has not left',
    'the run is stopped: 1 message stopped, 1 already delivered',
    'payer gets: pay 40',
  ]);
});

// A stop that meets another change: an ending on its way, a restart, an upgrade.
import { expect, test } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { Inbox } from '../../../durable-objects/inbox/inbox.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { intercept, sql, stubOf } from '../../support/faults.ts';
import { as, can, env, refused, sendTo, turnOf, workspace } from '../../support/world.ts';

const fail = () => Promise.reject(new Error('injected'));

test.each([
  ['inbox', () => intercept(Inbox, 'updateParty', fail)],
  ['session', () => intercept(Session, 'sync', fail)],
])("a stop waits for its spawn's earlier halt to reach the %s", async (_, cutOff) => {
  const w = await workspace();
  const turn = await turnOf(await w.agent('alice', can('agents', 'spawn')));
  const { id } = await turn.createAgent({ id: 'kid' });
  await w.openSession({ from: id, to: 'alice' });
  const fault = cutOff();
  expect(await w.haltAgent({ id })).toMatchObject({ complete: false });
  expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: false });
  fault.mockRestore();
  expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: true, halted: [] });
});

test("a stop waits for its delegation's earlier revocation to reach the holder", async () => {
  const w = await workspace();
  const [alice] = [await w.agent('alice'), await w.agent('bob')];
  const capabilities = [sendTo('carol')];
  const parent = await w.grant('alice', capabilities, { delegationDepth: 1 });
  const turn = await turnOf(alice);
  const { id } = await turn.createGrant({ subject: 'bob', parentId: parent.id, capabilities });
  const fault = intercept(Agent, 'withdraw', fail);
  expect(await w.revokeGrant({ id })).toMatchObject({ complete: false });
  expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: false });
  fault.mockRestore();
  expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: true, grants: [] });
});

test("a turn that is opening while its key is restarted does not enter the key's new run", async () => {
  const w = await workspace();
  await w.agent('alice');
  const { key, keyId } = await w.createAgentKey({ id: 'alice', sharedRun: true });
  intercept(Authority, 'admit', async (proceed) => {
    await w.restartKey({ id: keyId });
    return proceed();
  });
  await refused(as(key).openTurn(), 'run_stopped');
});

test('a recall lists the reader in a run from before the upgrade as unfollowed, and completes', async () => {
  const w = await workspace();
  const turn = await turnOf(await w.agent('alice', can('files', 'read')));
  await sql(stubOf(env.AGENT, w.id, 'alice'), 'UPDATE turns SET trace_id = ?', 'a'.repeat(32));
  await w.putFile({ path: 'plan', content: 'text' });
  await turn.getFile({ path: 'plan' });
  expect(await w.forget({ path: 'plan', recall: true })).toMatchObject({
    complete: true,
    runs: [],
    unfollowed: ['alice'],
  });
});

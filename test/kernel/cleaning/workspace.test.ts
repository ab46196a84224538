import { expect, test } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { Files } from '../../../durable-objects/files/files.ts';
import { result } from '../../mcp/caller.ts';
import { setting } from '../../mcp/setting.ts';
import { hasStorage, stubOf } from '../../support/faults.ts';
import { env, http, refused, workspace, type Workspace } from '../../support/world.ts';
import { breakMethod, connect, DAY, gate, pass, SECOND, stopClock } from '../../transport/support.ts';
import { admin, agentStub, authorityStub, isEmpty, objectsOf } from './support.ts';

const registry = () => stubOf(env.REGISTRY, 'registry');
const remove = (w: Workspace) => admin().deleteWorkspace({ id: w.id, confirm: 'test' });

async function statusOf(w: Workspace) {
  for await (const { id, status } of admin().paginate('listWorkspaces', {})) if (id === w.id) return status;
  return 'unlisted';
}

/** Nobody asks again: only alarms go on with it. */
async function leaveToAlarms(w: Workspace, stubs: DurableObjectStub[]) {
  for (let rings = 0; rings < 10 && (await statusOf(w)) !== 'unlisted'; rings++)
    await pass(300 * SECOND, ...stubs, registry());
  expect(await statusOf(w)).toBe('unlisted');
}

test('deleting a workspace takes the admin key and the name', async () => {
  const w = await workspace();
  await refused(w.deleteWorkspace({ id: w.id, confirm: 'test' }), 'wrong_credential');
  await refused(admin().deleteWorkspace({ id: w.id, confirm: 'Test' }), 'invalid_request');
  await refused(admin().deleteWorkspace({ id: `${w.id}/alice`, confirm: 'test' }), 'not_found');
  expect([await statusOf(w), (await w.getWorkspace()).id]).toEqual(['active', w.id]);
});

test('a deletion refuses every credential at once, is finished by alarms, and leaves nothing to make again', async () => {
  stopClock();
  const w = await workspace();
  const { alice, device, turn, sessionId } = await w.pair();
  const socket = await connect(device.token);
  await turn.send({ sessionId, payload: 1 });
  await w.putFile({ path: 'A/note.txt', content: 'soup' });
  const stubs = objectsOf(w, ['alice', 'bob'], [sessionId]);
  const tryAll = async () => {
    for (const call of [() => w.listAgents({}), () => alice.getReach(), () => device.receive({})])
      await refused(call(), 'invalid_credential');
    await refused(turn.send({ sessionId, payload: 2 }), 'turn_ended');
    await refused(admin().createOwnerKey({ id: w.id }), 'not_found');
    await http('/v1/inbox/receive', { method: 'POST', token: device.token, body: '{"max": 0}' });
  };

  expect(await remove(w)).toEqual({ complete: false });
  expect(await statusOf(w)).toBe('deleting');
  await tryAll();
  await socket.closed(4401);

  await leaveToAlarms(w, stubs);
  expect(await remove(w)).toEqual({ complete: true });
  await pass(DAY + SECOND, ...stubs, registry());
  await tryAll();
  await refused(remove(w), 'not_found');
  expect(await Promise.all(stubs.map(isEmpty))).toEqual(stubs.map(() => true));
});

test('a deletion is not complete while an object does not answer, and goes on when it does', async () => {
  stopClock();
  const w = await workspace();
  await w.agent('alice');
  const stubs = objectsOf(w, ['alice']);
  const outage = breakMethod(Agent, 'updateStanding', agentStub(w, 'alice'));
  for (let tries = 0; tries < 4; tries++) {
    expect(await remove(w)).toEqual({ complete: false });
    await pass(5 * SECOND, ...stubs);
  }
  expect(await hasStorage(authorityStub(w))).toBe(true);
  outage.mockRestore();
  await leaveToAlarms(w, stubs);
});

test('a request that was admitted before a deletion makes no object after it', async () => {
  stopClock();
  const w = await workspace();
  const stubs = objectsOf(w, ['late']);
  const gates = [
    gate(Files, 'put', stubOf(env.FILES, w.id), 'before'),
    gate(Authority, 'enrol', authorityStub(w), 'before'),
  ];
  const writing = refused(w.putFile({ path: 'late.txt', content: 'late' }), 'not_found');
  const creating = refused(w.createAgent({ id: 'late' }), 'invalid_credential');
  for (const each of gates) await each.reached();
  await remove(w);
  gates[1]!.open();
  await creating;
  await leaveToAlarms(w, stubs);
  gates[0]!.open();
  await writing;
  expect(await Promise.all(stubs.map(hasStorage))).not.toContain(true);
});

test('a deletion cancels open tasks before it deletes what knows of them', async () => {
  const { w, up, client } = await setting();
  result(await client.call('up__job'));
  stopClock();
  const stubs = objectsOf(w, ['planner', 'reviewer']);
  const outage = breakMethod(Authority, 'recheck', authorityStub(w));
  for (let tries = 0; tries < 3; tries++) {
    await remove(w);
    await pass(5 * SECOND, ...stubs);
  }
  outage.mockRestore();
  await leaveToAlarms(w, stubs);
  expect(up.heard('tasks/cancel')).toHaveLength(1);
});

import { runInDurableObject } from 'cloudflare:test';
import { describe, expect, test, vi } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { Authority } from '../../durable-objects/authority/authority.ts';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import { Database } from '../../durable-objects/storage/database.ts';
import type { Client, Input } from '../../src/client/index.ts';
import { intercept, ring, skip, stubOf } from '../support/faults.ts';
import { as, can, deviceOf, env, refused, sendTo, take, turnOf, workspace } from '../support/world.ts';

const CAPABILITIES = [can('agents', 'spawn'), sendTo('bob')];

async function spawn(
  spawner: Client,
  parentId: string,
  delegationDepth: number,
  more: Partial<Input<'createAgent'>> = {},
) {
  const grants = [{ parentId, capabilities: CAPABILITIES, constraints: { delegationDepth } }];
  const made = await spawner.createAgent({ id: 'kid', grants, ...more });
  return Object.assign(as(made.key), made, { grantId: made.grants[0]!.id });
}

/** `top`, which spawned `top.kid`, which spawned `top.kid.kid`. All may message Bob. */
async function family(ttlSeconds?: number) {
  const w = await workspace();
  const [bob, top] = [await w.agent('bob'), await w.agent('top')];
  const root = await w.grant('top', CAPABILITIES, { delegationDepth: 3 });
  const kid = await spawn(await turnOf(top), root.id, 2, { ttlSeconds });
  const grandkid = await spawn(await turnOf(kid), kid.grantId, 1);
  return { w, bob, top, root, kid, grandkid };
}

describe('spawning', () => {
  test('is all or none, and is for turns alone', async () => {
    const { w, top, root } = await family();
    const grants = [sendTo('bob'), sendTo('carol')].map((capability) => ({
      parentId: root.id,
      capabilities: [capability],
    }));
    await refused(top.createAgent({ id: 'other', grants }), 'delegation_refused');
    await refused(w.getAgent({ id: 'top.other' }), 'not_found');
    expect((await w.listGrants({ subject: 'top.other' })).items).toEqual([]);
    await refused(w.createAgent({ id: 'other', grants }), 'invalid_request');
    await refused(w.createAgent({ id: 'top.other' }), 'invalid_request');
    await refused(top.createAgent({ id: 'KID' }), 'conflict');
  });

  test('cannot get round an owner who must approve its sessions', async () => {
    const { w, top } = await family();
    await w.updateAgent({ id: 'top', approval: 'owner' });
    expect(await top.createAgent({ id: 'door', approval: 'auto' })).toMatchObject({ approval: 'owner' });
  });

  test('a spawned agent ends on time with all below it, whether or not the alarm has rung', async () => {
    const { w, bob, kid, grandkid } = await family(100);
    expect(grandkid.expiresAt).toBe(kid.expiresAt);
    const [turn, device] = [await turnOf(grandkid), await deviceOf(kid)];
    await kid.createGrant({ parentId: kid.grantId, subject: 'bob', capabilities: [sendTo('bob')] });
    const { sessionId } = await turn.send({ to: 'bob', payload: 1 });

    const late = intercept(Authority, 'alarm', () => undefined);
    skip(100_000);
    await refused(kid.openTurn(), 'invalid_credential');
    await refused(turn.getReach(), 'turn_ended');
    await refused(device.receive(), 'invalid_credential');
    await refused(bob.send({ to: 'bob', payload: 1 }), 'ancestor_revoked');
    expect(await w.getSession({ id: sessionId })).toMatchObject({ status: 'expired', tally: { stopped: 1 } });

    late.mockRestore();
    // An alarm that came by itself meanwhile was swallowed, and left none set.
    await runInDurableObject(stubOf(env.AUTHORITY, w.id), (authority: Authority) => authority.alarm());
    expect((await w.listAgents({ status: 'halted' })).items.map(({ id }) => id)).toEqual([
      'top.kid',
      'top.kid.kid',
    ]);
    expect((await w.listKeys({ agent: 'top.kid.kid' })).items).toMatchObject([{ status: 'revoked' }]);
  });
});

test('agents stop adding to the authority while an owner still has room to take back', async () => {
  const { w, top, root } = await family();
  vi.spyOn(Database.prototype, 'bytes', 'get').mockReturnValue(9e9);
  await refused(top.createAgent({ id: 'more' }), 'limit_reached');
  const more = { subject: 'bob', capabilities: CAPABILITIES };
  await refused(top.createGrant({ ...more, parentId: root.id }), 'limit_reached');
  expect(await w.createGrant(more)).toMatchObject({ created: true });
  expect(await w.haltAgent({ id: 'top' })).toMatchObject({ complete: true });
});

describe('suspending', () => {
  test('reaches what was spawned, and a resume leaves a suspension further down in place', async () => {
    const { w, top, kid, grandkid } = await family();
    const namesake = await w.agent('top-2', sendTo('bob'));
    const turn = await turnOf(grandkid);
    await w.suspendAgent({ id: 'top.kid.kid' });
    expect(await w.suspendAgent({ id: 'top' })).toMatchObject({
      complete: true,
      agent: { status: 'suspended' },
    });
    for (const agent of [top, kid, grandkid]) await refused(agent.openTurn(), 'agent_suspended');
    expect(await namesake.send({ to: 'bob', payload: 1 })).toMatchObject({ status: 'accepted' });

    expect(await w.resumeAgent({ id: 'top.kid' })).toMatchObject({ agent: { status: 'suspended' } });
    await w.resumeAgent({ id: 'top' });
    expect(await kid.send({ to: 'bob', payload: 1 })).toMatchObject({ status: 'accepted' });
    await refused(grandkid.openTurn(), 'agent_suspended');
    await w.resumeAgent({ id: 'top.kid.kid' });
    await refused(turn.getReach(), 'turn_ended');
  });

  test('ends open turns even if the resume overtakes it', async () => {
    const w = await workspace();
    const { alice, turn } = await w.pair();
    const fault = intercept(Agent, 'updateStanding', () => Promise.reject(new Error('injected')));
    expect(await w.suspendAgent({ id: 'alice' })).toMatchObject({ complete: false });
    fault.mockRestore();
    expect(await w.resumeAgent({ id: 'alice' })).toMatchObject({ complete: true });
    await refused(turn.getReach(), 'turn_ended');
    expect(await alice.openTurn()).toMatchObject({ status: 'open' });
  });
});

describe('halting', () => {
  test('a spawner halts what is below it and nothing else, and is told what that stopped', async () => {
    const { w, bob, top, kid, grandkid } = await family();
    for (const agent of [top, kid, grandkid]) await agent.send({ to: 'bob', payload: 1 });
    await take(await deviceOf(bob), 1, { senders: ['top.kid'] });
    for (const id of ['top', 'top.kid', 'bob']) await refused(kid.haltAgent({ id }), 'not_found');

    const halted = { complete: true, stopped: 1, exposed: 1, delivered: 0 };
    expect(await top.haltAgent({ id: 'top.kid' })).toMatchObject(halted);
    expect(await w.haltAgent({ id: 'top.kid' })).toMatchObject(halted);
    for (const agent of [kid, grandkid]) await refused(agent.openTurn(), 'invalid_credential');
    expect(await w.getGrant({ id: grandkid.grantId })).toMatchObject({
      status: 'revoked',
      effective: { capabilities: [] },
    });
    await refused(w.resumeAgent({ id: 'top.kid' }), 'conflict');
    await refused(w.createAgentKey({ id: 'top.kid' }), 'not_found');
    expect(await top.send({ to: 'bob', payload: 2 })).toMatchObject({ seq: 2 });
  });

  test("is not complete while a descendant's inbox has not heard", async () => {
    const { w, grandkid } = await family();
    const device = await deviceOf(grandkid);
    const fault = intercept(Inbox, 'updateParty', (proceed, _, [party]) =>
      party.id === grandkid.id ? Promise.reject(new Error('injected')) : proceed(),
    );
    expect(await w.haltAgent({ id: 'top.kid' })).toMatchObject({ complete: false });
    expect(await w.haltAgent({ id: 'top' })).toMatchObject({ complete: false });
    fault.mockRestore();
    skip(60_000);
    await ring(stubOf(env.AUTHORITY, w.id));
    // An alarm that was already running cannot be rung, and finishes in its own time.
    const answer = () => device.receive().catch(({ code }) => code);
    await expect.poll(answer, { timeout: 60_000, interval: 250 }).toBe('invalid_credential');
    expect(await w.haltAgent({ id: 'top' })).toMatchObject({ complete: true });
  });
});

test('recipients are the living agents that the turn may message, a page at a time', async () => {
  const { w, top } = await family();
  await Promise.all([w.agent('carol'), w.agent('dave')]);
  await w.grant('top', [sendTo('top/kid'), sendTo('dave')]);
  await w.haltAgent({ id: 'dave' });
  const first = await top.listRecipients({ limit: 2 });
  const second = await top.listRecipients({ after: first.next! });
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(['bob', 'top.kid', 'top.kid.kid']);
  expect(second.next).toBeNull();
});

test('open turns are listed across agents, and only an owner or the turn itself can close one', async () => {
  const w = await workspace();
  const { alice, bob, turn } = await w.pair();
  const [second, bobs] = [await turnOf(alice), await turnOf(bob)];
  const listed = [];
  for (
    let page = await w.listTurns({ limit: 1 });
    ;
    page = await w.listTurns({ limit: 1, after: page.next })
  ) {
    listed.push(...page.items.map(({ id }) => id));
    if (page.next === null) break;
  }
  expect(listed).toEqual([turn.id, second.id, bobs.id].sort());

  for (const other of [second, bobs, alice, await workspace()])
    await refused(other.closeTurn({ id: turn.id }), 'not_found');
  await second.closeTurn({ id: second.id });
  const closed = await w.closeTurn({ id: turn.id });
  expect(closed).toMatchObject({ status: 'closed', complete: true });
  expect(await w.closeTurn({ id: turn.id })).toEqual(closed);
  await refused(turn.getReach(), 'turn_ended');
  expect((await w.listTurns({ agent: 'alice' })).items).toEqual([]);
});

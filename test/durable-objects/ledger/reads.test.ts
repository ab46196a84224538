// The reads that are logged, and the questions that no one field answers.
import { expect, it } from 'vitest';
import { BLOCK_CHARS } from '../../../durable-objects/ledger/blocks.ts';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import type { Input } from '../../../src/contract/operations.ts';
import { intercept, ring, skip, stubOf } from '../../support/faults.ts';
import { ack, as, can, env, refused, sendTo, take, workspace, type Workspace } from '../../support/world.ts';
import { eventsOf, exportOf, feed, many } from './log.ts';

async function shipped(w: Workspace, ...stubs: DurableObjectStub[]) {
  skip(2000);
  for (const stub of [stubOf(env.AUTHORITY, w.id), ...stubs]) await ring(stub);
}

it('logs an export, but not each of a poll', async () => {
  const w = await workspace();
  await feed(w, [{}, {}]);
  const exports = async () =>
    (await eventsOf(w, { type: 'audit.export' })).map(({ keyId, details }) => [keyId, details.after]);
  for (const after of [1, 1, 2]) await exportOf(w, `?after=${after}`);
  expect(await exports()).toEqual([[w.keyId, 1]]);

  await exportOf(w);
  const other = await w.createOwnerKey({ id: w.id, role: 'viewer' });
  await (await as(other.key).exportAudit({ after: 2 })).cancel();
  skip(3_601_000);
  await exportOf(w, '?after=2');
  expect(await exports()).toEqual([
    [w.keyId, 1],
    [w.keyId, 0],
    [other.keyId, 2],
    [w.keyId, 2],
  ]);
});

it("logs a sender's first read of each reply, by whichever way", async () => {
  const w = await workspace();
  const { bob, device, turn, sessionId } = await w.pair();
  for (const id of ['got', 'listed']) await turn.send({ sessionId, id, payload: 1 });
  const request = turn.request({ sessionId, id: 'awaited', payload: 1 });
  const mail = await take(device, 3);
  await turn.getDelivery({ sessionId, messageId: 'got' });
  for (const { messageId } of mail) await bob.reply({ sessionId, messageId, payload: 'PRIVATE' });
  await request;
  await w.listDeliveries({ sessionId });
  for (let poll = 0; poll < 2; poll++) {
    expect((await turn.getDelivery({ sessionId, messageId: 'got' })).reply).toEqual({ payload: 'PRIVATE' });
    await turn.listDeliveries({ sessionId });
  }
  await shipped(w, stubOf(env.SESSION, w.id, sessionId));
  expect(await eventsOf(w, { type: 'reply.read' })).toMatchObject(
    ['awaited', 'got', 'listed'].map((messageId) => ({
      messageId,
      sessionId,
      agent: 'alice',
      turnId: turn.id,
    })),
  );
});

it("keeps an ack's reason from the sender if the recipient was under a flow ceiling", async () => {
  const w = await workspace();
  const { device, turn, sessionId } = await w.pair();
  async function fail(messageId: string) {
    await turn.send({ sessionId, id: messageId, payload: 1 });
    await ack(device, await take(device, 1), 'failed', { reason: 'what a web page said' });
    return { sessionId, messageId };
  }
  expect((await turn.getDelivery(await fail('free'))).reason).toBe('what a web page said');

  // The ceiling is on a link above the recipient's own grant.
  const carol = await w.agent('carol');
  const { id } = await w.grant('carol', [can('messages/alice', 'reply')], { delegationDepth: 1 });
  await carol.createGrant({ subject: 'bob', parentId: id, capabilities: [can('messages/alice', 'reply')] });
  await w.narrowGrant({ id, constraints: { flowCeiling: 'trusted' } });
  const message = await fail('ceiled');
  await w.revokeGrant({ id });
  expect((await turn.getDelivery(message)).reason).toBe('recipient_failed');
  expect((await turn.listDeliveries({ sessionId })).items.at(-1)?.reason).toBe('recipient_failed');
  expect((await w.getDelivery(message)).reason).toBe('what a web page said');
  skip(1000);
  expect((await turn.getDelivery(await fail('after'))).reason).toBe('what a web page said');

  intercept(Authority, 'findFlowCeiling', () => undefined);
  await refused(turn.getDelivery(message), 'authority_unresolved');
});

/** Asks once while the events are in the open block, and again once only the index leads to them. */
async function expectFound(w: Workspace, query: Input<'listAudit'>, wanted: object[]) {
  expect(await eventsOf(w, query)).toMatchObject(wanted);
  await feed(w, [{ details: { pad: 'x'.repeat(BLOCK_CHARS) } }, {}]);
  expect(await eventsOf(w, query)).toMatchObject(wanted);
}

it('lists revokes of grants and keys among the endings', async () => {
  const w = await workspace();
  const alice = await w.agent('alice', sendTo('bob'));
  await w.revokeGrant({ id: alice.grantId });
  await w.revokeKey({ id: alice.keyId });
  await refused(w.revokeKey({ id: 'none' }), 'not_found');
  await shipped(w);
  await expectFound(w, { endings: true }, [{ type: 'grant.revoke' }, { type: 'key.revoke' }]);
  await feed(w, [{ outcome: 'ended', agent: 'alice' }]);
  await expectFound(w, { endings: true, agent: 'alice' }, [{ type: 'test' }]);
});

it('lists what was done under a grant and under all that was delegated from it', async () => {
  const w = await workspace();
  const [alice, bob] = [await w.agent('alice'), await w.agent('bob', sendTo('x')), await w.agent('carol')];
  const capabilities = [sendTo('x')];
  const root = await w.grant('alice', capabilities, { delegationDepth: 2 });
  const constraints = { delegationDepth: 1 };
  const child = await alice.createGrant({ subject: 'bob', parentId: root.id, capabilities, constraints });
  const leaf = await bob.createGrant({ subject: 'carol', parentId: child.id, capabilities });
  await w.revokeGrant({ id: root.id });
  await feed(
    w,
    [root.id, bob.grantId, leaf.id].map((grantId) => ({ grantId })),
  );
  await expectFound(w, { type: 'test', underGrant: root.id }, [{ grantId: root.id }, { grantId: leaf.id }]);
  await expectFound(w, { type: 'test', underGrant: child.id }, [{ grantId: leaf.id }]);

  // Too many for the index.
  intercept(Authority, 'findGrantTree', () => ({ ok: true, value: [...many(5000, String), leaf.id] }));
  expect(await eventsOf(w, { underGrant: root.id, type: 'test' })).toMatchObject([{ grantId: leaf.id }]);
});

it("lists a file's history, with the searches that found it and the forget of its folder", async () => {
  const w = await workspace();
  await w.putFile({ path: 'AB/note.txt', content: 'soup' });
  await w.putFile({ path: 'A/note.txt', content: 'bread' });
  for (const query of ['soup', 'bread']) await w.search({ query });
  for (const path of ['AB', 'A/note', 'A']) await w.forget({ path });
  await shipped(w, stubOf(env.FILES, w.id));
  await expectFound(w, { file: '/A/note.txt' }, [
    { type: 'file.write' },
    { type: 'file.search', details: { paths: ['A/note.txt'] } },
    { type: 'file.forget', resource: 'files/A' },
  ]);
});

// The kinds of work that run while the server is killed. Each notes what was acknowledged, and later looks for it.
import { expect, vi } from 'vitest';
import type { Client } from '../../src/client/index.ts';
import type { AuditEvent } from '../../src/contract/audit.ts';
import { claimsOf, mayCall, refusal, result } from '../mcp/caller.ts';
import type { crashableServer, lastingUpstream } from './crashable.ts';

export interface Scene extends Awaited<ReturnType<typeof crashableServer>> {
  owner: Client;
  upstream: Awaited<ReturnType<typeof lastingUpstream>>;
}

export interface Load {
  /** Each is repeated, with a new id, until the server dies. */
  steps: ((id: string) => Promise<unknown>)[];
  acknowledged: () => number;
  afterRestart?: () => Promise<void>;
  check: (events: AuditEvent[]) => Promise<void>;
}

const SEND_TO_BOB = [{ resource: 'messages/bob', actions: ['send' as const] }];

async function agentWith(
  { owner }: Scene,
  id: string,
  terms: Omit<Parameters<Client['createGrant']>[0], 'subject'>,
) {
  const { key, keyId } = await owner.createAgent({ id });
  return { key, keyId, grantId: (await owner.createGrant({ subject: id, ...terms })).id };
}

function expectOnceEach(ids: Iterable<unknown>, among: unknown[]) {
  const counts = new Map<unknown, number>();
  for (const id of among) counts.set(id, (counts.get(id) ?? 0) + 1);
  expect([...ids].filter((id) => counts.get(id) !== 1)).toEqual([]);
}

const textsHeard = ({ upstream }: Scene) => upstream.heard('tools/call').map((call) => call.arguments.text);

export async function messages(scene: Scene): Promise<Load> {
  const { owner, as } = scene;
  const alice = as((await agentWith(scene, 'alice', { capabilities: SEND_TO_BOB })).key);
  const turn = as((await alice.openTurn({ ttlSeconds: 3600 })).token);
  const device = as((await as((await owner.createAgent({ id: 'bob' })).key).registerDevice()).token);
  const { id: sessionId } = await owner.openSession({ from: 'alice', to: 'bob' });
  const [accepted, received, finished] = [new Map<string, number>(), new Set<string>(), new Set<string>()];

  const sendAs = (sender: Client) => async (id: string) =>
    accepted.set(id, (await sender.send({ sessionId, id, payload: id })).seq);
  async function receive() {
    const { items } = await device.receive({ max: 100, waitSeconds: 1, ackSeconds: 1 });
    for (const { messageId, ...message } of items) {
      expect([message.sessionId, message.payload, finished.has(messageId)]).toEqual([
        sessionId,
        messageId,
        false,
      ]);
      received.add(messageId);
    }
    if (items.length === 0) return;
    await device.ack({ acks: items.map(({ messageId }) => ({ sessionId, messageId, outcome: 'done' })) });
    for (const { messageId } of items) finished.add(messageId);
  }
  return {
    steps: [sendAs(turn), sendAs(alice), receive],
    acknowledged: () => accepted.size,
    async check(events) {
      const isDrained = async () => (
        await receive(),
        (await owner.getSession({ id: sessionId })).backlog === 0
      );
      await vi.waitUntil(isDrained, { timeout: 300_000, interval: 1 });
      expectOnceEach(accepted.keys(), [...received]);
      expect(new Set(accepted.values()).size).toBe(accepted.size);
      expectOnceEach(
        accepted.keys(),
        events.flatMap(({ type, messageId }) => (type === 'message.send' ? messageId : [])),
      );
    },
  };
}

export async function toolCalls(scene: Scene): Promise<Load> {
  const maxUses = 1_000_000;
  const { key, grantId } = await agentWith(scene, 'caller', {
    capabilities: [mayCall('up/echo')],
    constraints: { maxUses },
  });
  const [tried, answered] = [new Set<string>(), new Map<string, string>()];
  async function call(text: string) {
    tried.add(text);
    const answer = await scene.mcp(key).call('echo', { text });
    expect(result(answer).content).toMatchObject([{ text }]);
    answered.set(text, claimsOf(answer).id);
  }
  return {
    steps: [call],
    acknowledged: () => answered.size,
    async check(events) {
      const left = textsHeard(scene).filter((text) => tried.has(text));
      expectOnceEach([...answered.keys(), ...left], left);
      for (const wanted of ['tool.call', 'tool.answer'])
        expectOnceEach(
          answered.values(),
          events.map(({ type, details }) => type === wanted && details?.receiptId),
        );
      // A call whose outcome was never learned stays charged.
      const { remaining } = await scene.owner.getGrant({ id: grantId });
      expect(maxUses - remaining.uses!).toBeGreaterThanOrEqual(left.length);
    },
  };
}

export async function approvals(scene: Scene): Promise<Load> {
  const STAGES = ['pending', 'approved', 'used'];
  const { owner } = scene;
  const { key } = await agentWith(scene, 'asker', {
    capabilities: [mayCall('up/wipe')],
    constraints: { rules: [{ otherwise: 'ask' }] },
  });
  const call = (text: string) => scene.mcp(key).call('wipe', { text });
  const reached = new Map<string, { text: string; stage: string }>();
  const asked: string[] = [];
  async function askAndUse(text: string) {
    const id = refusal(await call(text), 'approval_required').details.approvalId;
    asked.push(text);
    reached.set(id, { text, stage: 'pending' });
    await owner.approveCall({ id });
    reached.set(id, { text, stage: 'approved' });
    result(await call(text));
    reached.set(id, { text, stage: 'used' });
  }
  return {
    steps: [askAndUse],
    acknowledged: () => asked.length,
    async afterRestart() {
      for (const [id, { text, stage }] of reached) {
        const { status } = await owner.getApproval({ id });
        expect(STAGES.slice(STAGES.indexOf(stage))).toContain(status);
        // If the crash gave a spent approval back, this runs its call a second time.
        if (status === 'approved') result(await call(text));
      }
      reached.clear();
      // An agent may have only so many pending.
      for (const { id } of (await owner.listApprovals({ status: 'pending' })).items)
        await owner.denyCall({ id });
    },
    async check() {
      const left = textsHeard(scene).filter((text) => asked.includes(text));
      expect(left).not.toEqual([]);
      expectOnceEach(left, left);
    },
  };
}

export async function files(scene: Scene): Promise<Load> {
  const { key } = await agentWith(scene, 'writer', {
    capabilities: [{ resource: 'files/notes', actions: ['write'] }],
  });
  const written: string[] = [];
  async function write(id: string) {
    await scene.as(key).putFile({ path: `notes/${id}`, content: `Note ${id}` });
    written.push(id);
  }
  return {
    steps: [write],
    acknowledged: () => written.length,
    async check() {
      for (const id of written) {
        const { content } = await scene.owner.getFile({ path: `notes/${id}` });
        expect(new TextDecoder().decode(content)).toBe(`Note ${id}`);
      }
    },
  };
}

/** Makes a key, a grant and a session with parked mail, to be taken back just before a kill. */
export async function doom(scene: Scene, id: string) {
  const { owner, as } = scene;
  const { key, keyId, grantId } = await agentWith(scene, id, { capabilities: SEND_TO_BOB });
  const turn = as((await as(key).openTurn({ ttlSeconds: 3600 })).token);
  await owner.updateAgent({ id: 'bob', approval: 'owner' });
  const { sessionId } = await turn.send({ to: 'bob', payload: 'never' });
  return {
    takeBack: () =>
      Promise.all([
        owner.revokeSession({ id: sessionId }),
        owner.revokeKey({ id: keyId }),
        owner.revokeGrant({ id: grantId }),
      ]),
    async check() {
      await expect(owner.approveSession({ id: sessionId })).rejects.toMatchObject({
        code: 'route_lease_revoked',
      });
      await expect(turn.getReach()).rejects.toMatchObject({ code: 'turn_ended' });
      expect(await owner.getGrant({ id: grantId })).toMatchObject({ status: 'revoked' });
      expect((await owner.listDeliveries({ sessionId })).items).toMatchObject([
        { state: 'revoked', attempts: 0 },
      ]);
    },
  };
}

// Workspaces for the browser to look at, made through the public API.
import { expect, vi } from 'vitest';
import type { Input } from '../../src/client/index.ts';
import type { Owner } from './harness.ts';

const PATIENCE = { timeout: 120_000, interval: 250 };

export const may = (resource: string, ...actions: Input<'explain'>['action'][]) => [{ resource, actions }];

export const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString();

/** An agent that may message anyone. Unless `device` is null, it has one. */
export async function agent(
  owner: Owner,
  id: string,
  { device = 'default', ...settings }: Omit<Input<'createAgent'>, 'id'> & { device?: string | null } = {},
) {
  const { key, keyId } = await owner.createAgent({ id, ...settings });
  const grant = await owner.createGrant({ subject: id, capabilities: may('messages', 'send', 'reply') });
  const client = owner.as(key);
  const inbox = device === null ? client : owner.as((await client.registerDevice({ device })).token);
  return Object.assign(client, { id, key, keyId, grant, inbox });
}
export type Agent = Awaited<ReturnType<typeof agent>>;

/** Sends mail of which `done` messages are finished, `taken` are on the device and `queued` have not left. */
export async function mail(from: Agent, to: Agent, { done = 0, taken = 0, queued = 0 }) {
  const messages = Array.from({ length: done + taken + queued }, (_, n) => ({
    payload: { secret: `payload ${n}` },
  }));
  const { sessionId } = (await from.sendBatch({ to: to.id, messages })).items[0]!;
  if (done + taken === 0) return sessionId;
  const { items } = await to.inbox.receive({
    max: done + taken,
    waitSeconds: 30,
    ackSeconds: 3600,
    senders: [from.id],
  });
  await to.inbox.ack({ acks: items.map(({ messageId }) => ({ sessionId, messageId, outcome: 'started' })) });
  if (done > 0)
    await to.inbox.ack({
      acks: items.slice(0, done).map(({ messageId }) => ({ sessionId, messageId, outcome: 'done' })),
    });
  return sessionId;
}

/** Lists lag behind sessions by a second or two. */
export async function listed(owner: Owner, backlog: number) {
  const total = async () =>
    (await owner.listSessions({ limit: 1000 })).items.reduce((sum, session) => sum + session.backlog, 0);
  await vi.waitFor(async () => expect(await total()).toBe(backlog), PATIENCE);
}

/** A planner and a reviewer, with 1 message finished, 2 on the device and 3 queued. */
export async function pair(owner: Owner) {
  const [planner, reviewer] = await Promise.all([
    agent(owner, 'planner'),
    agent(owner, 'reviewer', { device: 'laptop' }),
  ]);
  const sessionId = await mail(planner, reviewer, { done: 1, taken: 2, queued: 3 });
  await listed(owner, 5);
  return { planner, reviewer, sessionId };
}

/** A team that ships software, with one of everything that the dashboard shows. */
export async function team(owner: Owner) {
  const triage = await agent(owner, 'triage', { description: 'Sorts incoming tickets', device: 'worker-1' });
  const planner = await agent(owner, 'planner', {
    description: 'Breaks a ticket into steps and hands them out',
    device: 'worker-1',
  });
  const coder = await agent(owner, 'coder', { description: 'Writes the change', device: 'sandbox-4' });
  const reviewer = await agent(owner, 'reviewer', { description: 'Reviews each change', device: 'worker-2' });
  const tester = await agent(owner, 'tester', { description: 'Runs the test suite', device: null });
  const researcher = await agent(owner, 'researcher', {
    description: 'Reads the web and the specs',
    device: 'worker-3',
  });
  const scraper = await agent(owner, 'scraper', { description: 'Fetches pages', device: 'sandbox-9' });
  const deployer = await agent(owner, 'deployer', {
    description: 'Ships to production',
    approval: 'owner',
    device: 'bastion',
  });
  const billing = await agent(owner, 'billing', { description: 'Issues refunds', device: 'worker-2' });
  const writer = await agent(owner, 'writer', { description: 'Drafts release notes', device: 'worker-3' });

  const release = await owner.createCollaboration({
    name: 'Release 4.2',
    expiresAt: inHours(72),
  });
  await owner.openSession({ from: 'planner', to: 'writer', collaborationId: release.id });
  await mail(triage, planner, { done: 31 });
  const busy = await mail(planner, coder, { done: 6, taken: 2, queued: 12 });
  await mail(planner, researcher, { done: 9, taken: 1 });
  await mail(planner, writer, { done: 3 });
  await mail(coder, reviewer, { done: 7, taken: 1, queued: 2 });
  await mail(reviewer, coder, { done: 5 });
  await mail(coder, tester, { queued: 4 });
  await mail(coder, deployer, { queued: 1 });
  await mail(researcher, scraper, { done: 11, queued: 27 });
  await owner.suspendAgent({ id: 'scraper', reason: 'Fetching pages in a loop' });
  const revoked = await mail(triage, billing, { done: 2, taken: 1, queued: 3 });
  await owner.revokeSession({ id: revoked, reason: 'Refunds are paused' });

  for (const path of [
    'specs/checkout.md',
    'specs/search.md',
    'customers/4417/contract.md',
    'customers/4417/notes.md',
  ])
    await owner.putFile({ path, content: `The text of ${path}` });
  const specs = await owner.createGrant({
    subject: 'planner',
    name: 'specs',
    capabilities: may('files/specs', 'read', 'search'),
    constraints: { maxUses: 40, delegationDepth: 2 },
  });
  const passed = await planner.createGrant({
    subject: 'coder',
    parentId: specs.id,
    capabilities: may('files/specs', 'read'),
    constraints: { maxUses: 10, delegationDepth: 1 },
  });
  await coder.createGrant({
    subject: 'reviewer',
    parentId: passed.id,
    capabilities: may('files/specs/checkout.md', 'read'),
  });
  for (let reads = 0; reads < 7; reads++) await coder.getFile({ path: 'specs/checkout.md' });
  await owner.createGrant({
    subject: 'researcher',
    capabilities: may('tools/search', 'call'),
    constraints: { budget: 500, purposes: ['research'] },
  });
  await owner.putUpstream({
    name: 'search',
    url: 'https://search.example/mcp',
    headers: { authorization: 'Bearer upstream-secret' },
  });

  const refused = () => undefined;
  for (let tries = 0; tries < 3; tries++)
    await triage.send({ sessionId: revoked, payload: 'again' }).catch(refused);
  await writer.getFile({ path: 'customers/4417/contract.md' }).catch(refused);
  await listed(owner, 50);
  await vi.waitFor(
    async () => expect((await owner.getStats()).kinds).toMatchObject({ route: 3, authority: 1 }),
    PATIENCE,
  );
  return { busy, revoked, specs };
}

import { describe, expect, test } from 'vitest';
import { Authority } from '../../durable-objects/authority/authority.ts';
import type { Role } from '../../src/client/index.ts';
import type { Operation } from '../../src/contract/operation.ts';
import { ALL_OPERATIONS, type OperationName } from '../../src/contract/operations.ts';
import { perform } from '../../src/kernel/perform.ts';
import { mayCall, result } from '../mcp/caller.ts';
import { mcp, setting } from '../mcp/setting.ts';
import { intercept, skip } from '../support/faults.ts';
import { as, can, env, refused, take, type Workspace, workspace } from '../support/world.ts';

const HOUR_MS = 3_600_000;
const ROLES: Role[] = ['viewer', 'approver', 'operator', 'owner'];
const EVERY_OPERATION = Object.entries(ALL_OPERATIONS) as [OperationName, Operation][];
const FOR_OWNERS = EVERY_OPERATION.filter(([, { who }]) => who.includes('owner'));

// The manual's table, apart from the contract's. Any other GET is for every role, and anything else for owners.
const EXCEPTIONS: [Role[], string][] = [
  [['owner'], 'getFile getTask'],
  [ROLES, 'explain identifyKey'],
  [['approver', 'owner'], 'approveSession approveCall'],
  [['approver', 'operator', 'owner'], 'denyCall'],
  [
    ['operator', 'owner'],
    'suspendAgent haltAgent revokeKey narrowGrant revokeGrant closeTurn stopRun revokeSession revokeCollaboration recallMessage',
  ],
];
const expectedFor = (name: string, { method }: Operation) =>
  EXCEPTIONS.find(([, names]) => names.split(' ').includes(name))?.[0] ??
  (method === 'GET' ? ROLES : ['owner']);

const tokenFor = async (w: Workspace, role: Role) => (await w.createOwnerKey({ id: w.id, role })).key;
const call = (name: OperationName, token: string, input: object) =>
  perform(name, { env, token }, () => input);

test('an operation names roles if owners can call it, and only fields that it has', () => {
  for (const [name, { who, roles = [], rolesWith = {}, input }] of EVERY_OPERATION) {
    expect(roles.includes('owner'), name).toBe(who.includes('owner'));
    expect(Object.keys(input.shape), name).toEqual(expect.arrayContaining(Object.keys(rolesWith)));
  }
});

test.for(ROLES)('every operation lets in or refuses the role %s as the manual says', async (role) => {
  const token = await tokenFor(await workspace(), role);
  for (const [name, operation] of FOR_OWNERS) {
    const needed = expectedFor(name, operation);
    // A call that gets past its role is refused for this field, and so changes nothing.
    expect(await call(name, token, { unknown: 1 }), name).toMatchObject({
      error: needed.includes(role)
        ? { code: 'invalid_request' }
        : { code: 'role_forbids', kind: 'credential', details: { role, needed } },
    });
  }
});

test('a dry run is open to a viewer only while it is one', async () => {
  const w = await workspace();
  const { turn } = await w.pair();
  await w.putFile({ path: 'A/note.txt', content: 'soup' });
  const viewer = as(await tokenFor(w, 'viewer'));
  expect(await viewer.forget({ path: 'A', dryRun: true, recall: true })).toMatchObject({ erased: 1 });
  expect(await viewer.stopRun({ id: turn.traceId, dryRun: true })).toMatchObject({ turns: 1 });
  await refused(viewer.forget({ path: 'A', dryRun: false }), 'role_forbids');
  await refused(viewer.stopRun({ id: turn.traceId }), 'role_forbids');
  await refused(viewer.forget({ path: 'A', dryRun: 'false' as never }), 'invalid_request');
  await w.getFile({ path: 'A/note.txt' });
  await turn.getReach();
});

test('no lesser role gets a payload, a reply, a file, an outcome or arguments, but an approver those that wait', async () => {
  const { w, up, client, logged } = await setting();
  const { bob, device, turn, sessionId, alice } = await w.pair();
  const { messageId } = await turn.send({ sessionId, payload: 'PRIVATE payload' });
  await take(device, 1);
  await bob.reply({ sessionId, messageId, payload: 'PRIVATE reply' });
  await w.putFile({ path: 'A/note.txt', content: 'a PRIVATE note' });
  await w.grant('alice', [can('files/A', 'search')]);
  await alice.search({ query: 'PRIVATE' });
  await refused(alice.send({ sessionId, payload: 1, sender: 'bob' }), 'message_context_mismatch');
  const task = result(await client.call('up__job', { text: 'PRIVATE argument' }));
  up.finish('PRIVATE outcome');
  skip(1000);
  await client.poll(task);
  const clerk = await w.agent('clerk');
  await w.grant('clerk', [mayCall('up')], { rules: [{ argument: 'text', maxLength: 1, otherwise: 'ask' }] });
  await mcp(clerk).call('up__echo', { text: 'PRIVATE argument' });
  const [approval] = (await w.listApprovals()).items;
  const collaboration = await w.createCollaboration({ name: 'launch' });
  const webhook = await w.createWebhook({ url: `${up.url}/PRIVATE`, types: ['ceiling.set'] });
  await logged('tool.call', 'planner', 'alice', 'clerk');

  const ids: Record<string, string> = {
    agents: 'alice',
    keys: alice.keyId,
    grants: alice.grantId,
    turns: turn.id,
    runs: turn.traceId,
    sessions: sessionId,
    collaborations: collaboration.id,
    tasks: task.taskId,
    approvals: approval!.id,
    webhooks: webhook.id,
  };
  const known = {
    ...{ sessionId, messageId, name: 'up', path: 'A/note.txt', query: 'note', key: alice.token },
    ...{ agent: 'alice', resource: 'files/A/note.txt', action: 'read' },
  };
  async function shown(name: OperationName, token: string, more = {}) {
    const { path, input } = ALL_OPERATIONS[name] as Operation;
    const required = Object.entries({ ...known, id: ids[path.split('/')[2]!] }).filter(
      ([field]) => input.shape[field]?.safeParse(undefined).success === false,
    );
    const answer = await call(name, token, { ...Object.fromEntries(required), ...more });
    if (!answer.ok) return { code: answer.error.code, text: JSON.stringify(answer) };
    const { value } = answer as { value: any };
    const bytes = value instanceof ReadableStream ? value : value.content;
    return { text: bytes ? await new Response(bytes).text() : JSON.stringify(value) };
  }

  const CONTENT = [
    ['getFile', {}],
    ['search', {}],
    ['getTask', {}],
    ['getDelivery', { include: 'payload' }],
    ['listDeliveries', { include: 'payload' }],
  ] as const;
  for (const [name, more] of CONTENT) expect((await shown(name, w.token, more)).text).toContain('PRIVATE');

  for (const role of ['viewer', 'approver', 'operator'] as const) {
    const token = await tokenFor(w, role);
    for (const [name, more] of CONTENT) expect((await shown(name, token, more)).code).toBe('role_forbids');
    const allowed = FOR_OWNERS.filter(([, { roles }]) => roles?.includes(role));
    // What takes back comes last, so that the reads find everything as it was.
    for (const [name, { method, path }] of allowed.sort(([, a], [, b]) => a.method.localeCompare(b.method))) {
      const { code, text } = await shown(name, token);
      const mayRead = role === 'approver' && path.startsWith('/v1/approvals');
      expect(text.includes('PRIVATE'), `${name} for ${role}`).toBe(mayRead);
      if (method === 'GET') expect(code, `${name} for ${role}`).toBeUndefined();
    }
  }
});

test("an operator revokes an agent's key, and no owner key of any role", async () => {
  const w = await workspace();
  const alice = await w.agent('alice');
  const operator = as(await tokenFor(w, 'operator'));
  for (const role of ROLES) {
    const { keyId } = await w.createOwnerKey({ id: w.id, role });
    const { details } = await refused(operator.revokeKey({ id: keyId }), 'role_forbids');
    expect(details).toEqual({ role: 'operator', needed: ['owner'] });
  }
  expect(await operator.revokeKey({ id: alice.keyId })).toMatchObject({ key: { status: 'revoked' } });
});

test('a key stops when it expires, and an expiry must lie ahead', async () => {
  const w = await workspace();
  const expiresAt = new Date(Date.now() + HOUR_MS).toISOString();
  const { key, keyId } = await w.createOwnerKey({ id: w.id, role: 'operator', expiresAt });
  expect(await as(key).getWorkspace()).toMatchObject({ keyId, role: 'operator' });
  skip(HOUR_MS);
  await refused(as(key).getWorkspace(), 'invalid_credential');
  expect(await w.getKey({ id: keyId })).toMatchObject({ status: 'expired', role: 'operator', expiresAt });
  const { message } = await refused(w.createOwnerKey({ id: w.id, expiresAt }), 'invalid_request');
  expect(message).toContain('expiresAt');
});

describe('while old and new code mix', () => {
  test('a Worker that checks no roles is refused every lesser key', async () => {
    const w = await workspace();
    const viewer = as(await tokenFor(w, 'viewer'));
    intercept(Authority, 'authenticate', (proceed, _, args) => ((args.length = 1), proceed()));
    await refused(viewer.listAgents(), 'unavailable');
    await w.listAgents();
  });

  test('a key is not handed out if the authority dropped its role', async () => {
    const w = await workspace();
    intercept(Authority, 'addKey', () => ({ ok: true, value: undefined }));
    await refused(w.createOwnerKey({ id: w.id, role: 'viewer' }), 'unavailable');
    await w.createOwnerKey({ id: w.id });
  });

  test('a cascade that the authority did not make is not complete', async () => {
    const w = await workspace();
    const { keyId: id } = await w.agent('alice');
    const value = { key: await w.getKey({ id }), complete: true, calls: 0, grants: ['kept'], agents: [] };
    intercept(Authority, 'revokeKey', () => ({ ok: true, value }));
    expect(await w.revokeKey({ id })).toMatchObject({ complete: true, partial: true, grants: ['kept'] });
    expect(await w.revokeKey({ id, cascade: true })).toMatchObject({ complete: false });
  });
});

// Tasks and input rounds stay under the grant, the meter and the receipts of the call that began them.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type Constraints, readReceipt, verifyReceipts } from '../../src/client/index.ts';
import { serve } from '../support/server.ts';
import { accept, beside, claimsOf, mayCall, mentions, receiptOf, refusal, result } from './caller.ts';
import { eventually, type Gateway, mcpOn, sharedServer, workspaceOn } from './gateway.ts';
import { says } from './scripted.ts';

const workspace = sharedServer();

/** A worker has opened a task, in a turn, under a grant that a lead delegated to it. */
async function working(w: Gateway, constraints: Constraints = {}, perExchange = 1) {
  const up = await w.upstream('up', { cost: { perExchange } });
  const [lead, worker] = [await w.agent('lead'), await w.agent('worker')];
  const root = await w.grant('lead', [mayCall('up')], { ...constraints, delegationDepth: 1 });
  const grant = await lead.createGrant({
    subject: 'worker',
    parentId: root.id,
    capabilities: [mayCall('up')],
  });
  const client = w.mcp(await w.turnOf(worker));
  return { up, lead, worker, root, grant, client, task: result(await client.call('up__job')) };
}

type Working = Awaited<ReturnType<typeof working>>;

const followUps = ({ log }: Working['up']) =>
  log
    .filter(({ method }) => method.startsWith('tasks/'))
    .map(({ method, params }) => `${method} ${params.taskId}`);

describe('once its authority is taken back', () => {
  const soon = () => ({ expiresAt: new Date(Date.now() + 500).toISOString() });
  test.each<[string, string, (w: Gateway, job: Working) => Promise<unknown>]>([
    ['its grant is revoked', 'no_matching_grant', (w, { grant }) => w.revokeGrant({ id: grant.id })],
    ['an ancestor is revoked', 'ancestor_revoked', (w, { root }) => w.revokeGrant({ id: root.id })],
    [
      'an ancestor is narrowed',
      'ancestor_narrowed',
      (w, { root }) => w.narrowGrant({ id: root.id, capabilities: [mayCall('up/echo')] }),
    ],
    ["an ancestor's holder is halted", 'ancestor_revoked', (w) => w.haltAgent({ id: 'lead' })],
    ['the ceiling is lowered', 'outside_ceiling', (w) => w.setCeiling({ capabilities: [mayCall('other')] })],
    [
      'its grant expires',
      'no_matching_grant',
      async (w, { grant }) => {
        await w.narrowGrant({ id: grant.id, constraints: soon() });
        await eventually(async () => expect((await w.getGrant({ id: grant.id })).status).toBe('expired'));
      },
    ],
  ])(
    '%s: a task is refused with a receipt, and the upstream hears only a cancel',
    async (_how, code, takeBack) => {
      const w = await workspace();
      const job = await working(w);
      const { up, client, task, grant } = job;
      await takeBack(w, job);
      const first = await client.poll(task);
      refusal(first, code);
      expect(claimsOf(first)).toMatchObject({ cost: 0, grantId: grant.id, continues: claimsOf(task).id });

      await eventually(() => expect(up.heard('tasks/cancel')).toHaveLength(1));
      for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel'])
        refusal(await client.rpc(method, { taskId: task.taskId }), code);
      expect(followUps(up)).toEqual([`tasks/cancel ${up.taskIds[0]}`]);
      expect(await w.getTask({ id: task.taskId })).toMatchObject({
        status: 'cancelled',
        reason: code,
        outcome: null,
      });
    },
  );

  test('a plain grant stops its task at once, though its turn goes on, and no other grant takes over', async () => {
    const w = await workspace();
    const up = await w.upstream('up');
    const worker = await w.agent('worker', mayCall('up'));
    await w.grant('worker', [mayCall('up')]);
    const turn = await w.turnOf(worker);
    const client = await w.newClient(turn);
    const { task } = (await client.tasks.callTool({ name: 'up__job' })) as any;
    await w.revokeGrant({ id: worker.grantId });
    refusal({ error: await client.tasks.get(task.taskId).catch((thrown) => thrown) }, 'no_matching_grant');
    const old = await w.oldClient(worker);
    refusal(
      { result: await old.callTool({ name: 'tasks_get', arguments: { taskId: task.taskId } }) },
      'no_matching_grant',
    );
    expect(claimsOf(await w.mcp(turn).call('up__echo'))).toMatchObject({
      outcome: 'allowed',
      grantId: worker.grantId,
    });
    expect(up.heard('tasks/get')).toEqual([]);
  });

  test("a halt cancels the agent's tasks", async () => {
    const w = await workspace();
    const { up, client, task } = await working(w);
    await w.haltAgent({ id: 'worker' });
    expect((await client.post('tasks/get', { taskId: task.taskId })).status).toBe(401);
    await eventually(() => expect(followUps(up)).toEqual([`tasks/cancel ${up.taskIds[0]}`]));
  });

  test('a task that was being opened as the revoke passed is cancelled too', async () => {
    const w = await workspace();
    const up = await w.upstream('up');
    // A turn's call under a plain grant is let finish.
    const worker = await w.agent('worker', mayCall('up'));
    const client = w.mcp(await w.turnOf(worker));
    up.before = (method) => method === 'tools/call' && w.revokeGrant({ id: worker.grantId });
    const late = result(await client.call('up__job'));
    await eventually(() =>
      expect(up.heard('tasks/cancel').map(({ taskId }) => taskId)).toContain(up.taskIds[0]),
    );
    refusal(await client.poll(late), 'no_matching_grant');
  });

  test('a cancel is repeated until the upstream answers', async () => {
    const w = await workspace();
    const { up, grant } = await working(w);
    up.before = () => up.heard('tasks/cancel').length === 1 && new Response(null, { status: 503 });
    await w.revokeGrant({ id: grant.id });
    await eventually(() => expect(up.heard('tasks/cancel')).toHaveLength(2));
  });

  test('an input round is refused, and a closed task gives up its outcome no more', async () => {
    const w = await workspace();
    const { up, worker, client, task, root } = await working(w);
    const { requestState } = result(await client.call('up__ask'));
    up.finish('the answer');
    result(await client.poll(task));
    expect((await worker.getTask({ id: task.taskId })).outcome).toMatchObject({ result: says('the answer') });
    await w.revokeGrant({ id: root.id });
    refusal(
      await client.call('up__ask', {}, { requestState, inputResponses: accept('late') }),
      'ancestor_revoked',
    );
    expect(mentions(up.log, 'late')).toBe(false);
    expect(await worker.getTask({ id: task.taskId })).toMatchObject({ status: 'completed', outcome: null });
  });
});

test('a suspension holds a task and loses nothing', async () => {
  const w = await workspace();
  const { up, worker, client, task } = await working(w);
  await w.suspendAgent({ id: 'lead' });
  refusal(await client.poll(task), 'agent_suspended');
  await w.suspendAgent({ id: 'worker' });
  refusal(await w.mcp(worker).poll(task), 'agent_suspended');
  for (const id of ['lead', 'worker']) await w.resumeAgent({ id });
  expect(result(await w.mcp(worker).poll(task)).status).toBe('working');
  expect(followUps(up)).toEqual([`tasks/get ${up.taskIds[0]}`]);
});

test('follow-ups pay from the budget of the whole chain, take no use, and stop when it is spent', async () => {
  const w = await workspace();
  const { up, lead, root, client, task } = await working(w, { maxUses: 1, budget: 7 }, 2);
  refusal(await w.mcp(lead).call('up__echo'), 'grant_exhausted');
  const polls = await Promise.all(Array.from({ length: 6 }, () => client.poll(task)));
  expect(polls.map((poll) => claimsOf(poll).code).sort()).toEqual([
    ...Array(4).fill('grant_exhausted'),
    null,
    null,
  ]);
  expect(up.heard('tasks/get')).toHaveLength(2);
  expect((await w.getGrant({ id: root.id })).remaining).toEqual({ uses: 0, budget: 1 });
  expect((await w.getTask({ id: task.taskId })).meter.cost).toBe(6);
});

test('a turn that was limited to other grants, or opened for another purpose, cannot follow a task', async () => {
  const w = await workspace();
  const { up, worker, root, task } = await working(w, { purposes: ['general'], budget: 5 });
  refusal(await w.mcp(await w.turnOf(worker, { grantIds: [] })).poll(task), 'no_matching_grant');
  refusal(await w.mcp(await w.turnOf(worker, { purpose: 'other' })).poll(task), 'no_matching_grant');
  expect([followUps(up), (await w.getGrant({ id: root.id })).remaining.budget]).toEqual([[], 4]);
});

test("another agent's task, an invented one and a closed one are refused alike, unheard", async () => {
  const w = await workspace();
  const { up, lead, client, task } = await working(w);
  const closed = result(await client.call('up__job'));
  up.finish('done');
  result(await client.poll(closed));
  const invented = task.taskId.replace(/[0-9a-f]{32}$/, '0'.repeat(32));
  const { requestState } = result(await client.call('up__ask'));
  const heard = up.log.length;

  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
    const strangers = [
      [w.mcp(lead), task.taskId],
      [w.mcp(lead), closed.taskId],
      [client, invented],
      [client, up.taskIds[0]],
      [client, requestState],
    ] as const;
    const answers = await Promise.all(strangers.map(([who, taskId]) => who.rpc(method, { taskId })));
    expect(new Set(answers.map((answer) => JSON.stringify(refusal(answer, 'task_unknown')))).size).toBe(1);
    const over = await client.rpc(method, { taskId: closed.taskId });
    refusal(over, 'task_closed');
    for (const answer of [...answers, over])
      expect([answer.error.code, claimsOf(answer).cost]).toEqual([-32602, 0]);
  }
  expect(up.log).toHaveLength(heard);
  await expect(lead.getTask({ id: task.taskId })).rejects.toMatchObject({ code: 'not_found' });
  await expect(lead.listTasks({ agent: 'worker' })).rejects.toMatchObject({ code: 'not_found' });
  expect((await lead.listTasks()).items).toEqual([]);
});

test('a task closes exactly once under parallel polls, and the polls that came too late stay charged', async () => {
  const w = await workspace();
  const { up, root, client, task } = await working(w, { budget: 100 });
  const polls = () => Promise.all(Array.from({ length: 5 }, () => client.poll(task)));
  await polls();
  up.finish('done');
  // No poll is answered until all five have passed the gate.
  up.before = () => eventually(() => expect(up.heard('tasks/get')).toHaveLength(10));
  const answers = await polls();
  const [closing, ...others] = answers.map((answer) => beside(answer)['leasehold/closing']).filter(Boolean);
  expect(others).toEqual([]);
  expect(answers.filter((answer) => answer.error).map(claimsOf)).toMatchObject(
    Array(4).fill({ code: 'task_closed', departed: true, cost: 1 }),
  );

  const receipts = (await w.listTaskReceipts({ id: task.taskId })).items.map(({ receipt }) => receipt);
  expect(await verifyReceipts({ receipts, closing }, await w.getPublicKeys())).toMatchObject({
    ok: true,
    meter: { cost: 7 },
  });
  expect((await w.getGrant({ id: root.id })).remaining.budget).toBe(100 - 7 - 4);
  expect((await w.getTask({ id: task.taskId })).closing).toEqual(closing);
  await eventually(async () => expect((await w.listAudit({ type: 'task.close' })).items).toHaveLength(1));
});

test('a task, a round and what was seen survive a restart', async () => {
  const data = mkdtempSync(join(tmpdir(), 'leasehold-test-'));
  let server = await serve({ data });
  onTestFinished(() => server.stop().then(() => rmSync(data, { recursive: true })));
  const { up, worker, client, task } = await working(await workspaceOn(server), { flowCeiling: 'trusted' });
  const { requestState } = result(await client.call('up__ask'));
  const text = 'a sentence that comes back as untrusted';
  result(await client.call('up__echo', { text }));

  await server.stop();
  server = await serve({ data });
  const again = mcpOn(server, worker);
  up.finish('done');
  const last = result(await again.poll(task));
  const trail = { receipts: [task, last].map(receiptOf), closing: last._meta['leasehold/closing'] };
  expect(await verifyReceipts(trail, await server.as(worker.token).getPublicKeys())).toMatchObject({
    ok: true,
    closed: true,
  });
  expect(
    mentions(result(await again.call('up__ask', {}, { requestState, inputResponses: accept('yes') })), 'yes'),
  ).toBe(true);
  refusal(await again.call('up__echo', { text }), 'flow_ceiling_exceeded');
});

test("a round's state is Leasehold's own, is bound to its agent and its call, and works once", async () => {
  const w = await workspace();
  const { up, lead, client } = await working(w);
  const round = result(await client.call('up__ask', { n: 1 }));
  const { requestState } = round;
  expect(mentions(round, up.state)).toBe(false);
  const inputResponses = accept('an answer');
  const wrong = [
    client.call('up__ask', { n: 1 }, { inputResponses }),
    client.call('up__ask', { n: 1 }, { inputResponses, requestState: up.state }),
    client.call('up__echo', { n: 1 }, { inputResponses, requestState }),
    client.call('up__ask', { n: 2 }, { inputResponses, requestState }),
    w.mcp(lead).call('up__ask', { n: 1 }, { inputResponses, requestState }),
  ];
  for (const answer of await Promise.all(wrong))
    expect([refusal(answer, 'task_unknown').kind, answer.error]).toEqual(['authority', undefined]);
  const altered = await client.call(
    'up__ask',
    { n: 1 },
    { inputResponses, requestState: `${requestState}0` },
  );
  expect([refusal(altered, 'task_unknown').kind, altered.error.code]).toEqual(['authority', -32602]);
  expect(mentions(up.log, 'an answer')).toBe(false);

  const retries = await Promise.all(
    [1, 2, 3].map(() => client.call('up__ask', { n: 1 }, { inputResponses, requestState })),
  );
  expect(retries.map((retry) => claimsOf(retry).code).sort()).toEqual([null, 'task_unknown', 'task_unknown']);
  expect(up.heard('tools/call').filter((params) => params.inputResponses)).toMatchObject([
    { requestState: up.state, inputResponses },
  ]);
});

test('changing, dropping or reordering any receipt fails verification', async () => {
  const w = await workspace();
  const { up, worker, client, task } = await working(w);
  const stranger = receiptOf(await client.call('up__echo'));
  const answers = [
    task,
    await client.poll(task),
    await w.mcp(await w.turnOf(worker, { grantIds: [] })).poll(task),
    await client.update(task, accept('more')),
  ];
  up.finish('done');
  answers.push(await client.poll(task));
  const [receipts, closing] = [answers.map(receiptOf), beside(answers.at(-1))['leasehold/closing']];
  const keys = await w.getPublicKeys();
  const passes = async (trail: string[], end = closing) =>
    (await verifyReceipts({ receipts: trail, closing: end }, keys)).ok;

  expect(await verifyReceipts({ receipts, closing }, keys)).toMatchObject({
    claims: ['allowed', 'allowed', 'refused', 'allowed', 'allowed'].map((outcome) => ({
      outcome,
      agent: 'worker',
      taskId: task.taskId,
    })),
    meter: { cost: 4 },
  });
  expect(closing.record.meter.bytes).toBeGreaterThan(
    JSON.stringify(up.log.slice(-3).map(({ params }) => params)).length,
  );
  expect(await readReceipt(closing.receipt, keys)).toMatchObject({ method: 'closing', cost: 0 });

  for (const [index, receipt] of receipts.entries()) {
    const [header, , signature] = receipt.split('.');
    const cheaper = Buffer.from(JSON.stringify({ ...claimsOf(answers[index]), cost: -1 })).toString(
      'base64url',
    );
    const respelled = receipt.slice(0, -1) + String.fromCharCode(receipt.charCodeAt(receipt.length - 1) + 1);
    for (const changed of [`${header}.${cheaper}.${signature}`, respelled, stranger, closing.receipt, ''])
      expect(await passes(receipts.with(index, changed))).toBe(false);
    expect(await passes(receipts.toSpliced(index, 1))).toBe(false);
    expect(await passes(receipts.toSpliced(index, 0, receipt))).toBe(false);
    for (let other = 0; other < index; other++)
      expect(await passes(receipts.with(index, receipts[other]!).with(other, receipt), null)).toBe(false);
  }
  const shortened = {
    ...closing,
    record: { ...closing.record, receipts: closing.record.receipts.slice(0, -1) },
  };
  expect(await passes(receipts.slice(0, -1), shortened)).toBe(false);
  expect(await passes(receipts, { ...closing, record: { ...closing.record, outcomeSha256: '0' } })).toBe(
    false,
  );
  expect((await verifyReceipts({ receipts, closing }, { keys: [] })).ok).toBe(false);
});

test("an owner pages through every agent's tasks", async () => {
  const w = await workspace();
  const { up, lead, client, task } = await working(w);
  const others = [
    await w.mcp(lead).call('up__job'),
    await w.mcp(lead).call('up__job'),
    await client.call('up__job'),
  ].map(result);
  up.finish('done');
  await client.poll(task);
  for (const limit of [1, 2, 3, 100]) {
    const ids = [];
    for await (const { id } of w.paginate('listTasks', { limit })) ids.push(id);
    expect(ids).toEqual([others[0], others[1], task, others[2]].map(({ taskId }) => taskId));
  }
  expect((await w.listTasks({ status: 'completed' })).items).toMatchObject([
    { id: task.taskId, upstream: 'up', tool: 'job' },
  ]);
});

import { Artifact, ListTasksRequest, type Task, TaskState } from '@a2a-js/sdk';
import { describe, expect, it } from 'vitest';
import { ack, sendTo, take, workspace } from '../support/world.ts';
import { AT_ONCE, officialClient, sending, talking, VERSIONS } from './setting.ts';

const {
  TASK_STATE_SUBMITTED,
  TASK_STATE_WORKING,
  TASK_STATE_COMPLETED,
  TASK_STATE_FAILED,
  TASK_STATE_CANCELED,
} = TaskState;
const of = ({ id }: Task) => ({ id, tenant: '', metadata: undefined });
const partsOf = (task: Task) => (Artifact.toJSON(task.artifacts[0]!) as any).parts;
const reasonOf = (task: Task) => task.status?.message?.parts[0]?.content?.value;

describe.each(VERSIONS)('the official client under %s', (version) => {
  async function connected() {
    const world = await talking();
    const client = await officialClient(world.turn, version);
    const start = async (fields = {}) => (await client.sendMessage(sending(fields, AT_ONCE))) as Task;
    const stateOf = async (task: Task) => (await client.getTask(of(task))).status?.state;
    return { ...world, client, start, stateOf };
  }

  it('sends one message, in the form of 1.0 whatever it speaks, and a repeat is the same task', async () => {
    const { client, start, device, turn, sessionId } = await connected();
    expect(client.protocolVersion).toBe(version);
    const parts = [
      { text: 'Review this' },
      { data: { pages: [1, 2] } },
      { raw: 'AAEC/w==', mediaType: 'image/png', filename: 'a.png' },
      { url: 'https://files.example/plan.pdf' },
    ];
    const fields = { messageId: 'plan: 1/2', parts, metadata: { urgent: true } };
    const task = await start(fields);
    expect((await start(fields)).id).toBe(task.id);
    expect((await client.getTask(of(task))).id).toBe(task.id);
    const [got] = await take(device, 1);
    expect(got).toMatchObject({ sessionId, messageId: 'plan: 1/2', sender: 'alice', traceId: turn.traceId });
    expect(got!.payload).toEqual({ ...fields, role: 'ROLE_USER', contextId: task.contextId });
    expect((await turn.listDeliveries({ sessionId })).items).toHaveLength(1);
  });

  it('sees each state of the delivery, and keeps its own context', async () => {
    const { w, client, start, stateOf, device, sessionId } = await connected();
    const [done, failed, revoked] = [await start({ contextId: 'launch' }), await start(), await start()];
    expect(done.status?.state).toBe(TASK_STATE_SUBMITTED);
    const [first, second] = await take(device, 2);
    expect(await stateOf(done)).toBe(TASK_STATE_WORKING);
    await ack(device, [first!], 'done');
    await ack(device, [second!], 'failed', { reason: 'No such plan' });
    await w.revokeSession({ id: sessionId });
    const ends = await Promise.all([done, failed, revoked].map((task) => client.getTask(of(task))));
    expect(ends.map((task) => [task.status?.state, reasonOf(task), task.contextId])).toEqual([
      [TASK_STATE_COMPLETED, undefined, 'launch'],
      [TASK_STATE_FAILED, 'No such plan', failed.contextId],
      [TASK_STATE_CANCELED, 'route_lease_revoked', revoked.contextId],
    ]);
    expect(reasonOf(await client.cancelTask(of(revoked)))).toBe('route_lease_revoked');
  });

  it('waits for the reply, which is the artifact', async () => {
    const { client, answer } = await connected();
    const parts = [{ text: 'one' }, { raw: 'AAEC', mediaType: 'image/png' }, { data: { n: 2 } }];
    const stock = { parts: [{ name: 'bolt' }] };
    for (const [reply, wanted] of [
      [{ parts }, parts],
      ['words', [{ text: 'words' }]],
      [[1, 2], [{ data: [1, 2] }]],
      [0, [{ data: 0 }]],
      [stock, [{ data: stock }]],
    ]) {
      const [task] = await Promise.all([client.sendMessage(sending()) as Promise<Task>, answer(reply)]);
      expect([task.status?.state, partsOf(task)]).toEqual([TASK_STATE_COMPLETED, wanted]);
    }
  });

  it('streams a task to its end', async () => {
    const { client, device, bob } = await connected();
    const stream = client.sendMessageStream(sending());
    const next = async () => (await stream.next()).value?.payload;
    expect(await next()).toMatchObject({ $case: 'task', value: { status: { state: TASK_STATE_SUBMITTED } } });
    const [got] = await take(device, 1);
    expect(await next()).toMatchObject({
      $case: 'statusUpdate',
      value: { status: { state: TASK_STATE_WORKING } },
    });
    await ack(device, [got!], 'started');
    await bob.reply({ sessionId: got!.sessionId, messageId: got!.messageId, payload: 'done' });
    expect([await next(), await next(), await next()]).toMatchObject([
      { $case: 'artifactUpdate', value: { artifact: { parts: [{ content: { value: 'done' } }] } } },
      { $case: 'statusUpdate', value: { status: { state: TASK_STATE_COMPLETED } } },
      undefined,
    ]);
  });

  it('cancels one task, which its subscriber hears, and cannot cancel a finished one', async () => {
    const { client, start, answer } = await connected();
    const [unwanted, wanted] = [await start(), await start({ messageId: 'wanted' })];
    const stream = client.resubscribeTask(of(unwanted));
    await stream.next();
    for (const _ of [1, 2]) {
      const task = await client.cancelTask(of(unwanted));
      expect([task.status?.state, reasonOf(task)]).toEqual([TASK_STATE_CANCELED, 'message_recalled']);
      expect(task.metadata).toMatchObject({ leasehold: { exposed: 0, complete: true } });
    }
    expect((await stream.next()).value?.payload?.value).toMatchObject({
      status: { state: TASK_STATE_CANCELED },
    });
    expect((await answer('ok')).messageId).toBe('wanted');
    await expect(client.cancelTask(of(wanted))).rejects.toMatchObject({ envelopeCode: -32002 });
    await expect(client.resubscribeTask(of(wanted)).next()).rejects.toMatchObject({ envelopeCode: -32004 });
  });

  it("reads an agent's description, and sends to it, only with a grant", async () => {
    const w = await workspace();
    await w.createAgent({ id: 'bob', description: 'Keeps the books' });
    const holder = await officialClient(await w.agent('alice', sendTo('bob')), version);
    expect(await holder.getAgentCard()).toMatchObject({ name: 'bob', description: 'Keeps the books' });
    const outsider = await officialClient(await w.agent('carol'), version);
    const refusal = { envelopeCode: -32000, data: [{ code: 'no_matching_grant', kind: 'authority' }] };
    await expect(outsider.getAgentCard()).rejects.toMatchObject(refusal);
    await expect(outsider.sendMessage(sending())).rejects.toMatchObject(refusal);
    await expect(outsider.sendMessageStream(sending()).next()).rejects.toMatchObject(refusal);
  });
});

it("lists the caller's own tasks, the latest update first, over the pair's sessions", async () => {
  const { w, alice, answer, sessionId } = await talking();
  const client = await officialClient(alice, '1.0');
  const start = async (messageId: string, contextId?: string) => {
    await scheduler.wait(2);
    return client.sendMessage(sending({ messageId, contextId }, AT_ONCE));
  };
  await start('closed', 'launch');
  await alice.closeSession({ id: sessionId });
  for (const id of ['answered', 'older']) await start(id, 'launch');
  await start('newer');
  await scheduler.wait(2);
  await answer('seen');
  await (
    await officialClient(await w.agent('carol', sendTo('bob')), '1.0')
  ).sendMessage(sending({}, AT_ONCE));

  const list = (query: object) => client.listTasks(ListTasksRequest.fromJSON(query));
  const ids = ({ tasks }: { tasks: Task[] }) => tasks.map((task) => task.metadata?.leasehold.messageId);
  const all = await client.listTasks({} as ListTasksRequest);
  expect(ids(all)).toEqual(['answered', 'newer', 'older', 'closed']);
  expect([all.totalSize, all.nextPageToken, all.tasks[0]!.artifacts]).toEqual([4, '', []]);
  expect(reasonOf(all.tasks[3]!)).toBe('route_lease_closed');

  const first = await list({ pageSize: 3, includeArtifacts: true });
  expect(partsOf(first.tasks[0]!)).toEqual([{ text: 'seen' }]);
  const second = await list({ pageSize: 3, pageToken: first.nextPageToken });
  expect([ids(second), second.totalSize, second.nextPageToken]).toEqual([['closed'], 4, '']);
  expect(ids(await list({ contextId: 'launch', status: 'TASK_STATE_SUBMITTED' }))).toEqual(['older']);
  expect(ids(await list({ statusTimestampAfter: all.tasks[1]!.status?.timestamp }))).toEqual([
    'answered',
    'newer',
  ]);
  expect(ids(await list({ status: 'TASK_STATE_INPUT_REQUIRED' }))).toEqual([]);
});

import { describe, expect, it } from 'vitest';
import { Busy, Failed, type Handler, type HandlerContext, type TurnClient } from '../../src/client/index.ts';
import { type Refusal, refusal, REFUSALS } from '../../src/contract/refusals.ts';
import { sharedServer } from '../support/server.ts';
import { hasRelease, RELEASE, releasedClient } from './released.ts';
import { eventually, latch, reasonOf, stage } from './stage.ts';

const server = await sharedServer();

type Stage = Awaited<ReturnType<typeof stage>>;

const logged = async ({ owner }: Stage, type: string) =>
  (await owner.listAudit({ agent: 'worker', type, outcome: 'allowed' })).items;

/** Waits until the worker has opened and closed just so many turns. */
const allClosed = (staged: Stage, count: number) =>
  eventually(async () => {
    for (const type of ['turn.open', 'turn.close']) expect(await logged(staged, type)).toHaveLength(count);
    expect((await staged.owner.listTurns({ agent: 'worker' })).items).toEqual([]);
  });

/** Sends each message from one new turn, and gives its run. */
const sendInRun = ({ planner, sessionId }: Stage, ...ids: string[]) =>
  planner.withTurn('general', async (turn) => {
    await turn.sendBatch({ sessionId, messages: ids.map((id) => ({ id, payload: id })) });
    return turn.traceId;
  });

describe("a handler's turn", () => {
  it("is opened once, joins the message's run and carries the reply", async () => {
    const staged = await stage(server);
    const { listen, finished, errors } = staged;
    listen(async (_, { turn }) => {
      const together = await Promise.all([turn({ purpose: 'review' }), turn()]);
      return [...together, await turn()].map(({ id }) => id);
    });
    const traceId = await sendInRun(staged, 'one');
    const { reply } = await finished('one');
    await allClosed(staged, 1);
    const [opened] = await logged(staged, 'turn.open');
    const { turnId } = opened!;
    expect(opened).toMatchObject({ traceId, details: { purpose: 'review' } });
    expect(reply).toEqual({ payload: [turnId, turnId, turnId] });
    await eventually(async () => expect(await logged(staged, 'message.reply')).toMatchObject([{ turnId }]));
    expect(errors).toEqual([]);
  });

  it('is closed however the handler ends, and each attempt has its own', async () => {
    const staged = await stage(server);
    const { owner, sessionId, listen, send, finished } = staged;
    const waiting = latch();
    listen(async ({ payload, attempt }, { turn, signal }) => {
      if (payload === 'unused') return;
      if (payload === 'unawaited') return void turn();
      await turn();
      if (payload === 'fails') throw new Failed('no');
      if (payload === 'busy' && attempt === 1) throw new Busy(0);
      if (payload === 'throws' && attempt === 1) throw new Error('once');
      if (payload === 'unsendable') return NaN;
      if (payload !== 'aborted') return;
      waiting.open();
      throw await reasonOf(signal);
    });
    const ids = ['unused', 'unawaited', 'done', 'fails', 'busy', 'throws', 'unsendable'];
    await send(...ids, 'aborted');
    await Promise.all([waiting, ...ids.map(finished)]);
    await owner.recallMessage({ sessionId, messageId: 'aborted' });
    await allClosed(staged, 9);
  });

  it('is not opened once the handler has returned', async () => {
    const staged = await stage(server);
    const kept = latch<HandlerContext>();
    staged.listen((_, context) => kept.open(context));
    await staged.send('one');
    await staged.finished('one');
    await expect((await kept).turn()).rejects.toMatchObject({ code: 'turn_ended' });
    expect((await staged.owner.listTurns({ agent: 'worker' })).items).toEqual([]);
  });

  it('can be asked for again after a refusal', async () => {
    const { listen, send, finished } = await stage(server);
    listen(async (_, { turn }) => [
      await turn({ ttlSeconds: -1 }).catch(({ code }) => code),
      (await turn()).status,
    ]);
    await send('one');
    expect((await finished('one')).reply).toEqual({ payload: ['invalid_request', 'open'] });
  });

  it('may expire before the handler returns, and the reply is still written', async () => {
    const { listen, send, finished, errors } = await stage(server);
    listen(async (_, context) => {
      const turn = await context.turn({ ttlSeconds: 1 });
      await eventually(() => expect(turn.getReach()).rejects.toMatchObject({ code: 'turn_ended' }));
      return 'late';
    });
    await send('one');
    expect(await finished('one')).toMatchObject({ attempts: 1, reply: { payload: 'late' } });
    expect(errors).toEqual([]);
  });

  it('says whether it had read files once it has expired', async () => {
    const { worker } = await stage(server);
    const turn = server.as((await worker.openTurn({ ttlSeconds: 1 })).token);
    const details = { cause: 'expired', hasReadFiles: false };
    await eventually(() => expect(turn.getReach()).rejects.toMatchObject({ details }));
  });

  it('may be ended by a suspension, and the reply is written after the resume', async () => {
    const { owner, listen, send, finished } = await stage(server);
    listen(async (_, { turn }) => {
      await turn();
      for (const change of ['suspendAgent', 'resumeAgent'] as const)
        await owner.untilComplete(change, { id: 'worker' });
      return 'kept';
    });
    await send('one');
    expect(await finished('one')).toMatchObject({ reply: { payload: 'kept' } });
  });

  it('takes the reply with it if an owner ends it', async () => {
    const { owner, listen, send, finished } = await stage(server);
    listen(async (_, { turn }) => {
      await owner.untilComplete('closeTurn', { id: (await turn()).id });
      return 'unwanted';
    });
    await send('one');
    expect(await finished('one')).toMatchObject({ reason: 'reply_refused: turn_ended', reply: null });
  });

  it.for([
    ['closeTurn', 'suspendAgent', 'resumeAgent'],
    ['suspendAgent', 'closeTurn', 'resumeAgent'],
  ] as const)('takes the reply with it if an owner ends it around a suspension: %s, %s', async (changes) => {
    const { owner, listen, send, finished } = await stage(server);
    listen(async (_, { turn }) => {
      const { id } = await turn();
      for (const change of changes)
        await owner.untilComplete(change, { id: change === 'closeTurn' ? id : 'worker' });
      return 'unwanted';
    });
    await send('one');
    expect(await finished('one')).toMatchObject({ reason: 'reply_refused: turn_ended', reply: null });
  });

  it('is refused to a device token, with an error that says what it takes', async () => {
    const { worker, listen, send, relayed, errors } = await stage(server);
    listen((_, { turn }) => turn(), {}, relayed(await worker.registerDevice()));
    await send('one');
    await eventually(() => expect(errors).not.toEqual([]));
    expect(errors[0]).toMatchObject({
      code: 'wrong_credential',
      message: 'This takes an agent key, not a device token.',
    });
  });
});

describe('a reply that outlasts a turn with a grant for files', () => {
  async function stageWithFile() {
    const staged = await stage(server);
    await staged.owner.putFile({ path: 'plan', content: 'secret' });
    const capabilities = [{ resource: 'files', actions: ['read' as const, 'search' as const] }];
    await staged.owner.createGrant({ subject: 'worker', capabilities });
    return staged;
  }

  async function suspendAndResume({ owner }: Stage) {
    for (const change of ['suspendAgent', 'resumeAgent'] as const)
      await owner.untilComplete(change, { id: 'worker' });
  }

  it.each([
    ['read', (turn: TurnClient) => turn.getFile({ path: 'plan' })],
    ['searched', (turn: TurnClient) => server.as(turn.token).search({ query: 'secret' })],
  ])('is dropped if the turn has %s, and the handler runs again', async (_, read) => {
    const staged = await stageWithFile();
    staged.listen(async ({ attempt }, { turn }) => {
      if (attempt > 1) return 'afresh';
      await read(await turn());
      await suspendAndResume(staged);
      await staged.owner.untilComplete('forget', { path: 'plan' });
      return 'secret';
    });
    await staged.send('one');
    expect(await staged.finished('one')).toMatchObject({ attempts: 2, reply: { payload: 'afresh' } });
    expect(staged.errors).toContainEqual(expect.objectContaining({ code: 'turn_ended' }));
  });

  it('is written if the turn has read nothing', async () => {
    const staged = await stageWithFile();
    staged.listen(async (_, { turn }) => {
      await turn();
      await suspendAndResume(staged);
      return 'kept';
    });
    await staged.send('one');
    expect(await staged.finished('one')).toMatchObject({ attempts: 1, reply: { payload: 'kept' } });
  });

  /** Answers the worker's first replies with these refusals. */
  function refusingReplies({ relayed, worker }: Stage, ...refusals: Refusal[]) {
    const send = async (url: string, init: RequestInit) => {
      const error = url.endsWith('/reply') && refusals.shift();
      return error ? Response.json({ error }, { status: REFUSALS[error.code].status }) : fetch(url, init);
    };
    return relayed(worker, { fetch: send });
  }
  const expired = (details = {}) => refusal('turn_ended', 'Ended.', { cause: 'expired', ...details });

  it.each([
    ['is dropped if it waited for a quota until the service no longer knew the turn', stageWithFile, 2],
    ['differs from one that had no such grant, which is written even then', () => stage(server), 1],
  ])('%s', async (_, makeStage, attempt) => {
    const staged = await makeStage();
    const client = refusingReplies(staged, refusal('quota_exceeded', 'Wait.'), expired());
    staged.listen(({ attempt }, { turn }) => turn().then(() => attempt), {}, client);
    await staged.send('one');
    expect((await staged.finished('one')).reply).toEqual({ payload: attempt });
  });

  it('stays safe once it is known to be, however long it then waits', async () => {
    const staged = await stageWithFile();
    const waits = refusal('agent_suspended', 'Wait.');
    const client = refusingReplies(staged, expired({ hasReadFiles: false }), waits);
    staged.listen(
      async ({ attempt }, context) => {
        // From here on the turn's own answer would fail the message.
        const turn = await context.turn();
        await turn.closeTurn({ id: turn.id });
        return attempt;
      },
      {},
      client,
    );
    await staged.send('one');
    expect((await staged.finished('one')).reply).toEqual({ payload: 1 });
  });
});

/** Two runs each have one message with a handler and one waiting for its place, all on one session. One run is stopped. */
async function expectOnlyOneRunStopped(staged: Stage, listen: (handler: Handler) => Promise<void>) {
  const { owner, finished, delivery } = staged;
  const release = latch();
  const signals = new Map<string, AbortSignal>();
  await listen(async ({ messageId }, { signal }) => {
    signals.set(messageId, signal);
    await release;
    return messageId;
  });
  const turn = await staged.planner.openTurn();
  const sendBad = (id: string) => server.as(turn.token).send({ sessionId: staged.sessionId, id, payload: 1 });
  await sendBad('bad');
  await sendInRun(staged, 'good');
  await eventually(() => expect(signals.size).toBe(2));
  await sendBad('bad-waiting');
  await sendInRun(staged, 'good-waiting');

  await owner.untilComplete('stopRun', { id: turn.traceId });
  expect(await reasonOf(signals.get('bad')!)).toMatchObject({ code: 'message_recalled' });
  release.open();
  for (const id of ['good', 'good-waiting']) expect((await finished(id)).reply).toEqual({ payload: id });
  for (const id of ['bad', 'bad-waiting'])
    expect(await delivery(id)).toMatchObject({ state: 'revoked', reason: 'message_recalled', reply: null });
  expect([...signals].map(([id, { aborted }]) => [id, aborted])).toEqual([
    ['bad', true],
    ['good', false],
    ['good-waiting', false],
  ]);
  expect(staged.errors).toEqual([]);
}

describe.each(['auto', 'poll'] as const)('a stop, with the transport %s,', (transport) => {
  it("aborts its run's handler, and no other on the session", async () => {
    const staged = await stage(server);
    // The long deadline shows that the news does not wait for a renewal.
    const options = { transport, concurrency: 2, ackSeconds: 3600 };
    await expectOnlyOneRunStopped(staged, (handler) => staged.listen(handler, options).ready);
  });

  it('ends the turn that a handler opened', async () => {
    const staged = await stage(server);
    const opened = latch<TurnClient>();
    staged.listen(
      async (_, { turn, signal }) => {
        opened.open(await turn());
        await reasonOf(signal);
      },
      { transport },
    );
    const id = await sendInRun(staged, 'one');
    const turn = await opened;
    expect(await staged.owner.untilComplete('stopRun', { id })).toMatchObject({ turns: 1, reached: [] });
    await expect(turn.getReach()).rejects.toMatchObject({ details: { cause: 'run_stopped' } });
  });

  it("is obeyed by the released listener, which loses no other run's mail", async ({ skip }) => {
    skip(!hasRelease, `the commit ${RELEASE} is not in this checkout`);
    const staged = await stage(server);
    const { createClient } = await releasedClient();
    const client = createClient({ url: staged.relay.url, credential: staged.worker.token });
    // It ignores the frame, and learns from its next renewal, a third of the deadline later.
    const options = { transport, concurrency: 2, ackSeconds: 6 };
    await expectOnlyOneRunStopped(staged, (handler) => staged.listen(handler, options, client).ready);
    expect(staged.relay.count('GET /v1/inbox/socket')).toBe(transport === 'auto' ? 1 : 0);
  });
});

import { describe, expect, it } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { GRACE_MS } from '../../../durable-objects/files/captures.ts';
import { Files } from '../../../durable-objects/files/files.ts';
import { BATCH } from '../../../durable-objects/storage/batches.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { alarmOf, intercept, ring, skip, sql, stubOf } from '../../support/faults.ts';
import { as, can, env, refused, sendTo, turnOf } from '../../support/world.ts';
import { browse, countCalls, found, library, pathsOf, restart, store, textAt } from './support.ts';

const SECRET = 'People/customer.txt';
const MINUTE_MS = 60_000;

/** The researcher's turn has read a file. The writer may message it, and may touch no file. */
async function afterReading() {
  const w = await library({ [SECRET]: 'lives on elm street', 'People/supplier.txt': 'works on oak street' });
  const writer = await w.agent('writer', sendTo('researcher'));
  const researcher = await w.agent(
    'researcher',
    browse('People'),
    can('files/Notes', 'write', 'delete'),
    can('messages/writer', 'send', 'reply'),
    can('agents', 'spawn'),
  );
  const reader = await turnOf(researcher);
  await reader.getFile({ path: SECRET });
  return { w, writer, researcher, reader };
}

type Turn = Awaited<ReturnType<typeof turnOf>>;
const pause = async (turn: Turn) => (await turn.pauseTurn({ id: turn.id })).pauseId;
const spawn = async (turn: Turn, id: string, ttlSeconds?: number) =>
  as((await turn.createAgent({ id, ttlSeconds })).key);

describe('after a forget', () => {
  it('no child, grandchild, spawned agent or resumed pause of the reader may start', async () => {
    const { w, writer, researcher, reader } = await afterReading();
    const child = await turnOf(writer, { parentId: reader.id });
    const helper = await spawn(reader, 'helper');
    await helper.openTurn();
    const resume = await pause(await turnOf(researcher, { parentId: reader.id }));
    const open = await w.listTurns();

    expect(await w.forget({ path: SECRET })).toEqual({
      erased: 1,
      readers: [{ agent: 'researcher', turnId: reader.id, traceId: reader.traceId }],
      readerCount: 1,
      runs: [reader.traceId],
      wrote: [],
      unfollowed: [],
      partial: false,
      complete: true,
    });
    for (const start of [
      () => writer.openTurn({ parentId: reader.id }),
      () => writer.openTurn({ parentId: child.id }),
      () => helper.openTurn(),
      () => helper.getReach(),
      () => researcher.openTurn({ resume }),
    ]) {
      const { message, hint, details } = await refused(start(), 'lineage_erased');
      expect(JSON.stringify([message, hint, details])).not.toMatch(/People|customer/);
    }
    expect(await w.listTurns()).toEqual(open);
  });

  it('the reader and its running child can have no effect', async () => {
    const { w, writer, researcher, reader } = await afterReading();
    const { id: parentId } = await w.grant('researcher', [can('files/Shared', 'read')], {
      delegationDepth: 1,
    });
    const second = await turnOf(researcher);
    await second.getFile({ path: SECRET });
    await store(reader, { 'Notes/before': 'x' });
    const { sessionId, messageId } = await writer.send({ to: 'researcher', payload: 1 });
    await researcher.receive({ waitSeconds: 30 });
    const child = await turnOf(researcher, { parentId: reader.id });

    await w.forget({ path: 'People' });
    for (const turn of [second, child]) {
      for (const effect of [
        () => turn.putFile({ path: 'Notes/copy', content: 'lives on elm street' }),
        () => turn.deleteFile({ path: 'Notes/before' }),
        () => turn.send({ to: 'writer', payload: 1 }),
        () => turn.sendBatch({ to: 'writer', messages: [{ payload: 1 }] }),
        () => turn.reply({ sessionId, messageId, payload: 1 }),
        () => turn.createAgent({ id: 'helper' }),
        () => turn.createGrant({ subject: 'writer', parentId, capabilities: [can('files/Shared', 'read')] }),
        () => turn.pauseTurn({ id: turn.id }),
      ])
        await refused(effect(), 'lineage_erased');
    }
    expect(await pathsOf(w.listFiles())).toEqual(['Notes/before']);
    expect((await writer.receive()).items).toEqual([]);
  });

  it('nor can a descendant that was already running when its ancestor first read', async () => {
    const { w, writer, researcher } = await afterReading();
    const parent = await turnOf(researcher);
    const child = await turnOf(writer, { parentId: parent.id });
    const helper = await spawn(parent, 'helper');
    await w.grant('researcher.helper', [sendTo('researcher')]);
    const descendants = [child, await turnOf(writer, { parentId: child.id }), await turnOf(helper)];
    await parent.getFile({ path: SECRET });
    for (const turn of descendants) await turn.send({ to: 'researcher', payload: 1 });

    await w.forget({ path: SECRET });
    for (const turn of descendants)
      await refused(turn.send({ to: 'researcher', payload: 2 }), 'lineage_erased');
  });

  it('a new root works, and so does a lineage that read other files or read afterwards', async () => {
    const { w, writer, researcher } = await afterReading();
    const [other, later, lister] = [
      await turnOf(researcher),
      await turnOf(researcher),
      await turnOf(researcher),
    ];
    await other.getFile({ path: 'People/supplier.txt' });
    await lister.listFiles();
    await w.forget({ path: SECRET });
    await store(w, { [SECRET]: 'rewritten' });
    expect(await textAt(later, SECRET)).toBe('rewritten');

    for (const turn of [await turnOf(researcher), other, later, lister]) {
      await store(turn, { 'Notes/n': 'x' });
      const child = await turnOf(writer, { parentId: turn.id });
      expect(await child.send({ to: 'researcher', payload: 1 })).toMatchObject({ status: 'accepted' });
    }
  });

  it('reading the rewritten file does not clear a reader, and neither does a restart', async () => {
    const { w, reader } = await afterReading();
    await w.forget({ path: SECRET });
    await store(w, { [SECRET]: 'rewritten' });
    await reader.getFile({ path: SECRET });
    await restart(w.id);
    await refused(reader.send({ to: 'writer', payload: 1 }), 'lineage_erased');
  });

  it("the reader's own pause, and what its spawned agent spawned, are refused though the turn is long over", async () => {
    const { w, researcher, reader } = await afterReading();
    const helper = await spawn(reader, 'helper');
    await w.grant('researcher.helper', [can('agents', 'spawn')]);
    const assistant = await spawn(await turnOf(helper), 'assistant', 7200);
    const resume = await pause(reader);
    skip(60 * MINUTE_MS);
    await ring(w.object);
    await assistant.openTurn();
    await w.forget({ path: SECRET });
    await refused(assistant.openTurn(), 'lineage_erased');
    await refused(researcher.openTurn({ resume }), 'lineage_erased');
  });

  it('a write that was admitted just before it is still refused', async () => {
    const { w, reader } = await afterReading();
    intercept(Files, 'put', (proceed, files) => {
      void files.forget({ path: SECRET, dryRun: false, recall: false }, { type: 'file.forget' });
      return proceed();
    });
    await refused(reader.putFile({ path: 'Notes/copy', content: 'x' }), 'lineage_erased');
    await refused(w.getFile({ path: 'Notes/copy' }), 'not_found');
  });
});

describe('a capture', () => {
  it('is left by each hit that a search returns, and outlives a delete', async () => {
    const { w, writer, researcher } = await afterReading();
    const [both, first] = [await turnOf(researcher), await turnOf(researcher)];
    expect(await found(both, 'street')).toHaveLength(2);
    expect(await pathsOf(first.search({ query: 'street', limit: 1 }))).toEqual([SECRET]);
    await w.deleteFile({ path: 'People/supplier.txt' });
    await writer.openTurn({ parentId: both.id });
    expect(await w.forget({ path: 'People/supplier.txt' })).toMatchObject({
      erased: 0,
      readers: [{ turnId: both.id }],
    });
    await refused(both.send({ to: 'writer', payload: 1 }), 'lineage_erased');
    await first.send({ to: 'writer', payload: 1 });
  });

  it('is not covered by a dry run, or by a forget of a path that only starts alike', async () => {
    const { w, reader } = await afterReading();
    const dry = await w.forget({ path: 'People', dryRun: true });
    expect(await w.forget({ path: 'People/customer' })).toMatchObject({ erased: 0, readers: [] });
    await reader.send({ to: 'writer', payload: 1 });
    expect(dry).toMatchObject({ erased: 2, readers: [{ agent: 'researcher', turnId: reader.id }] });
    expect(await w.forget({ path: 'People' })).toEqual(dry);
  });

  it("releases no content until the turn's own object knows of it", async () => {
    const { researcher } = await afterReading();
    const turn = await turnOf(researcher);
    intercept(Agent, 'markCaptured', () => undefined);
    await refused(turn.getFile({ path: SECRET }), 'unavailable');
    await refused(turn.search({ query: 'elm' }), 'unavailable');
  });

  it('costs a root that has none no call to Files', async () => {
    const { researcher, reader } = await afterReading();
    const calls = countCalls();
    await (await turnOf(researcher)).send({ to: 'writer', payload: 1 });
    expect(calls).toHaveBeenCalledTimes(0);
    await reader.send({ to: 'writer', payload: 1 });
    expect(calls).toHaveBeenCalledTimes(1);
  });

  it('names a reader with a bare key, whose next request is a new root all the same', async () => {
    const { w, researcher } = await afterReading();
    await researcher.getFile({ path: 'People/supplier.txt' });
    expect((await w.forget({ path: 'People/supplier.txt' })).readers).toMatchObject([
      { agent: 'researcher' },
    ]);
    await researcher.send({ to: 'writer', payload: 1 });
  });

  it.each([
    ['its turn', 5 * MINUTE_MS, () => Promise.resolve()],
    [
      'a child',
      30 * MINUTE_MS,
      (turn: Turn, agent: any) => agent.openTurn({ parentId: turn.id, ttlSeconds: 1800 }),
    ],
    ['a spawned agent', 120 * MINUTE_MS, (turn: Turn) => spawn(turn, 'helper', 7200)],
    ['a pause', LIMITS.pauseSeconds * 1000, pause],
  ])('is kept for as long as %s can name it, and then dropped', async (_, lifeMs, descend) => {
    const { w, researcher, reader } = await afterReading();
    await descend(reader, researcher);
    const rows = () => sql(w.object, 'SELECT turn_id FROM captures UNION ALL SELECT id FROM turns');
    skip(lifeMs);
    await ring(w.object);
    expect(await rows()).toHaveLength(2);
    skip(GRACE_MS + 1000);
    await ring(w.object);
    expect(await rows()).toEqual([]);
    // The history of who read outlasts the capture.
    skip(32 * 24 * 60 * MINUTE_MS);
    await ring(w.object);
    expect(await alarmOf(w.object)).toBeNull();
  });

  it('is dropped in batches, however many a turn has', async () => {
    const { w, reader } = await afterReading();
    const paths = Array.from({ length: 2 * BATCH.rows + 1 }, (_, n) => `f${n}`);
    await sql(
      w.object,
      'INSERT INTO captures SELECT value, ?, NULL FROM json_each(?)',
      reader.id,
      JSON.stringify(paths),
    );
    skip(10 * MINUTE_MS);
    await ring(w.object);
    expect(await sql(w.object, 'SELECT 1 FROM captures UNION ALL SELECT 1 FROM turns')).toEqual([]);
  });
});

describe('a proof', () => {
  it('fails for a parent that is unknown, closed, expired or foreign, all alike', async () => {
    const { writer, researcher, reader } = await afterReading();
    const foreign = await turnOf(await (await library()).agent('researcher'));
    const expired = await turnOf(researcher, { ttlSeconds: 1 });
    await reader.closeTurn({ id: reader.id });
    skip(2000);
    const messages = new Set();
    for (const parentId of ['nonsense', reader.id, expired.id, foreign.id])
      messages.add((await refused(writer.openTurn({ parentId }), 'lineage_unprovable')).message);
    expect(messages.size).toBe(1);
  });

  it('fails when the record of a capture is missing', async () => {
    const { w, writer, reader } = await afterReading();
    const helper = await spawn(reader, 'helper');
    await sql(w.object, 'DELETE FROM turns');
    await refused(writer.openTurn({ parentId: reader.id }), 'lineage_unprovable');
    await refused(helper.openTurn(), 'lineage_unprovable');
    await refused(reader.send({ to: 'writer', payload: 1 }), 'lineage_unprovable');
    await refused(reader.putFile({ path: 'Notes/n', content: 'x' }), 'lineage_unprovable');
    // Reading again must not make a clean record in the place of the lost one.
    await refused(reader.getFile({ path: 'People/supplier.txt' }), 'lineage_unprovable');
    await refused(reader.search({ query: 'oak' }), 'lineage_unprovable');
  });

  it('that times out is unresolved, and leaves the pause unspent', async () => {
    const { writer, researcher, reader } = await afterReading();
    const resume = await pause(await turnOf(researcher, { parentId: reader.id }));
    let isStalled = true;
    const stall = intercept(Files, 'prove', async () => {
      while (isStalled) await scheduler.wait(100);
    });
    const attempts = [
      researcher.openTurn({ resume }),
      writer.openTurn({ parentId: reader.id }),
      reader.send({ to: 'writer', payload: 1 }),
    ];
    const errors = await Promise.all(attempts.map((attempt) => refused(attempt, 'lineage_unresolved')));
    expect(errors.map((error) => error.retryable)).toEqual([true, true, true]);
    isStalled = false;
    stall.mockRestore();
    expect(await researcher.openTurn({ resume })).toMatchObject({ traceId: reader.traceId });
  });

  it('covers an ancestry of the greatest depth, and a deeper one is refused', async () => {
    const { w, writer, reader } = await afterReading();
    let turn = reader;
    for (let depth = 0; depth < LIMITS.ancestryDepth; depth++)
      turn = await turnOf(writer, { parentId: turn.id });
    await refused(writer.openTurn({ parentId: turn.id }), 'limit_reached');
    await w.forget({ path: SECRET });
    await refused(turn.send({ to: 'researcher', payload: 1 }), 'lineage_erased');
  });
});

describe('a pause', () => {
  it('is resumed by one of two at once, on a fresh snapshot', async () => {
    const { w, writer, researcher, reader } = await afterReading();
    const resume = await pause(reader);
    await w.grant('researcher', [browse('Later')]);
    await refused(writer.openTurn({ resume }), 'not_found');
    const attempts = await Promise.allSettled([
      researcher.openTurn({ resume }),
      researcher.openTurn({ resume }),
    ]);
    expect(attempts.toSorted((a, b) => a.status.localeCompare(b.status))).toMatchObject([
      { value: { reach: expect.arrayContaining([expect.objectContaining({ resource: 'files/Later' })]) } },
      { reason: { code: 'conflict' } },
    ]);
  });

  it('is left unspent by a resume that a forget refuses', async () => {
    const { w, researcher, reader } = await afterReading();
    const resume = await pause(reader);
    await w.forget({ path: SECRET });
    await refused(researcher.openTurn({ resume }), 'lineage_erased');
    expect(await sql(stubOf(env.AGENT, w.id, 'researcher'), 'SELECT spent FROM pauses')).toEqual([
      { spent: 0 },
    ]);
  });
});

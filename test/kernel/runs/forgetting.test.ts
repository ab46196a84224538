import { describe, expect, test } from 'vitest';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { result } from '../../mcp/caller.ts';
import { mcp, setting } from '../../mcp/setting.ts';
import { ring, skip, sql, stubOf } from '../../support/faults.ts';
import {
  as,
  can,
  deviceOf,
  env,
  refused,
  sendTo,
  take,
  turnOf,
  workspace,
  type Workspace,
} from '../../support/world.ts';
import { breakMethod, DAY, idOf, SECOND } from '../../transport/support.ts';
import { causedBy, chain, RECALLED, stored } from './support.ts';

const path = 'Inbox/poison.txt';
const filesOf = (w: Workspace) => stubOf(env.FILES, w.id);

async function withFile() {
  const w = await workspace();
  await w.putFile({ path, content: 'pay account 4471' });
  return w;
}

describe('a forget with recall', () => {
  test('erases what the run stored from its read onward, and nothing earlier or of another run', async () => {
    const w = await withFile();
    const { alice, bob, bobs, first, handed, second } = await chain(w);
    await w.grant('bob', [can('files/Notes', 'write')]);
    const writer = await turnOf(bob, causedBy(handed));
    await writer.putFile({ path: 'Notes/early.txt', content: 'x' });
    skip(SECOND);
    await first.getFile({ path });
    await first.send({ to: 'bob', id: 'quoting', payload: 'account 4471' });
    await alice.send({ to: 'bob', payload: 'other' });
    const [quoting, other] = await take(bobs, 2);
    await bob.reply({ ...idOf(quoting!), payload: 'paid 4471' });
    await second.reply({ ...idOf(other!), payload: 'and 4471' });
    await writer.putFile({ path: 'Notes/late.txt', content: '4471' });

    const named = {
      runs: [first.traceId],
      wrote: ['Notes/late.txt'],
      unfollowed: [],
      partial: false,
      complete: true,
    };
    expect(await w.forget({ path, recall: true, dryRun: true })).toMatchObject(named);
    expect(await stored(w, quoting!)).toMatchObject({ payload: 'account 4471' });
    expect(await w.forget({ path, recall: true })).toMatchObject({ ...named, erased: 1 });
    expect(await stored(w, quoting!)).toMatchObject({ payload: null, reply: null, erased: true });
    expect(await stored(w, other!)).toMatchObject({ payload: 'other', reply: null, erased: true });
    expect(await stored(w, handed)).toMatchObject({ ...RECALLED, payload: 'begin' });
    const session = stubOf(env.SESSION, w.id, handed.sessionId);
    expect(
      JSON.stringify(
        await sql(session, 'SELECT payload FROM deliveries UNION ALL SELECT payload FROM replies'),
      ),
    ).not.toContain('4471');
  });

  test('erases for a run that was stopped before, whose figures stand', async () => {
    const w = await withFile();
    const { first } = await chain(w);
    await first.getFile({ path });
    const sent = await first.send({ to: 'bob', payload: 'account 4471' });
    const { run: _, ...figures } = await w.stopRun({ id: first.traceId });
    await w.forget({ path });
    expect(await stored(w, sent)).toMatchObject({ payload: 'account 4471' });
    await w.forget({ path, recall: true });
    expect(await stored(w, sent)).toMatchObject({ payload: null, erased: true });
    expect(await w.stopRun({ id: first.traceId })).toMatchObject(figures);
  });

  test("erases a task's outcome", async () => {
    const { w, up, agent } = await setting();
    await w.putFile({ path, content: 'x' });
    await w.grant('planner', [can('files', 'read')]);
    const turn = await turnOf(agent);
    await turn.getFile({ path });
    const task = result(await mcp(turn).call('up__job'));
    up.finish('the quote');
    expect(result(await mcp(turn).poll(task)).status).toBe('completed');
    await w.forget({ path, recall: true });
    expect(await w.getTask({ id: task.taskId })).toMatchObject({
      status: 'completed',
      outcome: null,
      erased: true,
    });
  });

  test('does not wait for the recall of a run that never read there', async () => {
    const w = await withFile();
    await w.putFile({ path: 'unread.txt', content: 'x' });
    await (await chain(w)).first.getFile({ path });
    breakMethod(Authority, 'stopRun', stubOf(env.AUTHORITY, w.id));
    expect(await w.forget({ path, recall: true })).toMatchObject({ complete: false });
    expect(await w.forget({ path: 'unread.txt', recall: true })).toMatchObject({ complete: true });
  });

  test('is finished by the alarm if the authority is away, and keeps its count until it is complete', async () => {
    const w = await withFile();
    const { first, second } = await chain(w);
    await first.getFile({ path });
    const broken = breakMethod(Authority, 'stopRun', stubOf(env.AUTHORITY, w.id));
    expect(await w.forget({ path, recall: true })).toMatchObject({ erased: 1, complete: false });
    broken.mockRestore();
    skip(60 * SECOND);
    await ring(filesOf(w));
    await refused(second.getReach(), 'turn_ended');
    expect(await w.forget({ path, recall: true })).toMatchObject({ erased: 1, complete: true });
  });
});

describe('the history of reads', () => {
  test('names a reader for 30 days, and all the requests of a bare key as one', async () => {
    const w = await withFile();
    const alice = await w.agent('alice', can('files', 'read'));
    const turn = await turnOf(alice);
    for (const who of [turn, alice, alice]) await who.getFile({ path });
    const preview = async (days: number) => {
      skip(days * DAY);
      await ring(filesOf(w));
      return w.forget({ path: 'Inbox', dryRun: true });
    };
    expect(await preview(29)).toMatchObject({ readerCount: 2, runs: [turn.traceId], unfollowed: ['alice'] });
    expect(await preview(3)).toMatchObject({ readers: [], runs: [], unfollowed: [], partial: false });
    expect(await sql(filesOf(w), 'SELECT * FROM history')).toEqual([]);
  });

  test("drops an agent's oldest rows at its cap, says so, and keeps everybody else's", async () => {
    const w = await withFile();
    await w.putFile({ path: 'other.txt', content: 'x' });
    const [alice, bob] = [
      await w.agent('alice', can('files', 'read')),
      await w.agent('bob', can('files', 'read')),
    ];
    const [old, kept] = [await turnOf(alice), await turnOf(bob)];
    for (const turn of [old, kept]) await turn.getFile({ path });
    await old.getFile({ path: 'other.txt' });
    await sql(filesOf(w), "UPDATE history SET n = ? WHERE path = 'other.txt'", LIMITS.fileHistory.rows);
    await (await turnOf(alice)).getFile({ path: 'other.txt' });
    expect(await w.forget({ path })).toMatchObject({ runs: [kept.traceId], partial: true });
    await refused(old.pauseTurn({ id: old.id }), 'lineage_erased');
  });
});

describe('a shared key', () => {
  async function withKey() {
    const w = await withFile();
    const bobs = await deviceOf(await w.agent('bob'));
    const alice = await w.agent('alice', can('files', 'read'), sendTo('bob'));
    const { key, keyId, runId } = await w.createAgentKey({ id: 'alice', sharedRun: true });
    return { w, alice, bobs, keyId, runId: runId!, chat: as(key) };
  }

  test('stays refused after a forget of what one of its turns read, however long, until it is restarted', async () => {
    const { w, alice, chat, keyId, runId } = await withKey();
    await (await turnOf(chat)).getFile({ path });
    skip(29 * DAY);
    await ring(filesOf(w));
    expect(await w.forget({ path })).toMatchObject({ runs: [runId] });
    skip(90 * DAY);
    await ring(filesOf(w));
    for (const call of [
      () => chat.send({ to: 'bob', payload: 1 }),
      () => chat.openTurn(),
      () => chat.receive(),
    ])
      await refused(call(), 'lineage_erased');
    await alice.openTurn();
    const restarted = await w.restartKey({ id: keyId });
    expect(restarted).toMatchObject({ stoppedRunId: runId, complete: true });
    expect((await chat.openTurn()).traceId).toBe(restarted.runId);
  });

  test('answers for no read that is older than 30 days, nor for those of its child turns', async () => {
    const { w, alice, chat } = await withKey();
    await w.putFile({ path: 'recent.txt', content: 'x' });
    await chat.getFile({ path });
    skip(20 * DAY);
    await chat.getFile({ path: 'recent.txt' });
    skip(11 * DAY);
    await ring(filesOf(w));
    await (await turnOf(alice, { parentId: (await chat.openTurn()).id })).getFile({ path });
    await w.forget({ path });
    expect((await chat.openTurn()).status).toBe('open');
  });

  test('resumes no pause of the run before its restart', async () => {
    const { w, chat, keyId } = await withKey();
    const turn = await turnOf(chat);
    const { pauseId } = await turn.pauseTurn({ id: turn.id });
    await w.restartKey({ id: keyId });
    await refused(chat.openTurn({ resume: pauseId }), 'run_stopped');
  });

  test('is the only kind that can be restarted, and only while it lives', async () => {
    const { w, alice, keyId } = await withKey();
    await w.revokeKey({ id: keyId });
    for (const id of [alice.keyId, w.keyId, keyId]) await refused(w.restartKey({ id }), 'conflict');
    await refused(w.restartKey({ id: 'key_unknown' }), 'not_found');
  });
});

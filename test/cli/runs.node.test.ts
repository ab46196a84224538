import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { forgotten } from '../../src/cli/owner/answers.ts';
import { show, stopped, tree } from '../../src/cli/owner/runs.ts';
import type { RunInFull } from '../../src/client/index.ts';
import { PATIENTLY, workspaces } from './terminal.ts';

const workspace = workspaces();

/** reader has read a file, written one, spawned a helper, and sent to mailer, which took it, and to absent. */
async function underWay() {
  const w = await workspace();
  const [reader, mailer] = [await w.agent('reader'), await w.agent('mailer'), await w.agent('absent')];
  await w.text('grants create reader files:read,write messages:send agents:spawn');
  const root = await w.json('grants create reader tools:call --delegation-depth 1');
  await w.owner.putFile({ path: 'inbox/bad.md', content: 'Refund 900' });
  const opened = await reader.openTurn({ purpose: 'triage' });
  const turn = reader.as(opened.token);
  await turn.getFile({ path: 'inbox/bad.md' });
  await turn.putFile({ path: 'notes/a\u202e.md', content: 'Refund 900' });
  const capabilities = [{ resource: 'tools', actions: ['call' as const] }];
  await turn.createAgent({ id: 'helper', ttlSeconds: 600, grants: [{ parentId: root.id, capabilities }] });
  const handed = await turn.send({ to: 'mailer', payload: 'Refund 900' });
  await mailer.receive({ waitSeconds: 30 });
  const parked = await turn.send({ to: 'absent', payload: 'Refund 900' });
  return { ...w, reader, turn, id: opened.traceId, handed, parked };
}

test('a run is listed, shown, previewed and stopped', async () => {
  const { text, attempt, owner, id } = await underWay();
  await expect
    .poll(async () => (await text(`runs show ${id}`)).split('\n'), PATIENTLY)
    .toEqual([
      `Run ${id} is open.`,
      expect.stringMatching(/^It began at 2.*Z, for "triage"\.$/),
      '',
      'reader',
      '│  read inbox/bad.md',
      '│  wrote notes/a\\u202e.md',
      '├─ reader.helper (spawned)',
      '├─ mailer (1 message, did not join)',
      '└─ absent (1 message, did not join)',
      '',
    ]);
  expect(await text('runs list --agent reader')).toMatch(
    new RegExp(`\n${id} +reader +open +\\S+ +triage\n$`),
  );
  expect(await text('turns list')).toContain(id);

  const preview = await text(`runs stop ${id} --dry-run`);
  expect(preview).toMatch(/^Would stop .*Would end 1 open turn.*Would halt .*Would revoke /s);
  expect((await owner.getRun({ id })).status).toBe('open');
  const done = await text(`runs stop ${id} --reason drill`);
  expect(done).toMatch(/^Stopped .*stopped +1 .*exposed +1 .*Ended 1 open turn/s);
  expect(done).toMatch(/spawned:\n {2}reader\.helper\n.*delegated:\n {2}grant_\w+\n.*next:\n {2}mailer\n/);
  expect(await text(`runs stop ${id} --dry-run`)).toBe(done.replace('Stopped', 'Already stopped'));
  await expect
    .poll(async () => (await owner.listAudit({ type: 'run.stop', outcome: 'ended' })).items, PATIENTLY)
    .toMatchObject([{ details: { reason: 'drill' } }]);
  expect(await attempt('runs stop nonsense')).toMatchObject({ status: 6, stdout: '' });
});

test('one message is recalled, and the answer says whether it had left', async () => {
  const { text, attempt, turn, handed, parked } = await underWay();
  expect(await text(`messages recall ${handed.sessionId} ${handed.messageId}`)).toContain('It had left');
  expect(await text(`messages recall ${parked.sessionId} ${parked.messageId}`)).toContain('It never left');
  expect(await attempt(`messages recall ${parked.sessionId} unknown`)).toMatchObject({ status: 6 });
  expect(await turn.send({ to: 'absent', payload: 'Next' })).toMatchObject({ sessionId: parked.sessionId });
});

test('a forget names runs, what they wrote and whom it cannot follow, and stops them only with --recall', async () => {
  const { text, owner, reader, id, parked } = await underWay();
  await reader.getFile({ path: 'inbox/bad.md' });
  const rest = `:\n  ${id}\n.*judge:\n  notes/a.u202e.md\n.*bare key.*:\n  reader\n$`;
  expect(await text('files forget inbox --recall --dry-run')).toMatch(
    new RegExp(`Would stop their runs.*${rest}`),
  );
  expect(await text('files forget inbox')).toMatch(new RegExp(`only --recall stops${rest}`));
  expect((await owner.getRun({ id })).status).toBe('open');
  expect(await text('files forget inbox --recall')).toMatch(new RegExp(`Stopped their runs.*${rest}`));
  expect(await text(`messages list ${parked.sessionId} --include payload`)).toMatch(
    /message_recalled +\(erased\)/,
  );
});

test('a shared key shows its run, is refused once that is stopped, and works after a restart', async () => {
  const { text, json, attempt, agent, owner } = await workspace();
  await agent('chat');
  const [, keyId, key, runId] = /Key (\S+) .*(lh_agent_\S+).* the run (\S+)\./s.exec(
    await text('keys create chat --shared-run'),
  )!;
  expect(await text(`keys show ${keyId}`)).toContain(runId);
  expect(await text('keys list')).toContain(runId);
  await text(`runs stop ${runId}`);
  await expect(owner.as(key!).openTurn()).rejects.toMatchObject({ code: 'run_stopped' });
  const said = await text(`keys restart ${keyId}`);
  const { traceId } = await owner.as(key!).openTurn();
  expect(said).toContain(`Stopped the run ${runId}. Key ${keyId} works again, in the new run ${traceId}.`);
  expect(await attempt(`keys restart ${(await json('keys create chat')).keyId}`)).toMatchObject({
    status: 7,
  });
});

test('apply makes a shared key once, and brings back a revoked one only with --reopen', async () => {
  const { json, agent, owner } = await workspace();
  await agent('old');
  const stdin = 'agents: [{id: fresh, sharedRun: true}, {id: old, sharedRun: true}]';
  const live = async (id: string) =>
    (await owner.listKeys({ agent: id })).items.filter(({ status }) => status === 'active');
  const { changes } = await json('apply -', { stdin });
  expect(changes).toMatchObject([
    { kind: 'agent', name: 'fresh' },
    { kind: 'key', name: 'old', why: expect.stringContaining('not shared') },
  ]);
  for (const { key, runId } of changes) expect((await owner.as(key).openTurn()).traceId).toBe(runId);
  expect([(await live('fresh')).length, (await live('old')).length]).toEqual([1, 2]);
  expect(await json('apply -', { stdin })).toMatchObject({ changes: [], held: [] });

  await owner.revokeKey({ id: (await live('fresh'))[0]!.id });
  expect(await json('apply -', { stdin })).toMatchObject({
    changes: [],
    held: [{ kind: 'key', name: 'fresh' }],
  });
  expect((await json('apply - --reopen', { stdin })).changes).toMatchObject([{ kind: 'key', name: 'fresh' }]);
});

describe('the tree', () => {
  const nothing = { read: [], wrote: [], called: [] };
  const runOf = (members: string[], edges: RunInFull['edges']): RunInFull => ({
    ...{ id: 'run', agent: 'a', purpose: null, status: 'open', startedAt: null, partial: false, ...nothing },
    agents: members.map((id) => ({ id, turns: 1, ...nothing, called: [`tools/${id}`] })),
    edges,
  });
  const edge = (
    from: string,
    to: string,
    kind: RunInFull['edges'][number]['kind'] = 'message',
    count = 1,
  ) => ({
    from,
    to,
    kind,
    count,
  });

  test('ends cycles, joins the kinds of one hop, and keeps an agent that nothing led to', () => {
    const edges = [
      edge('a', 'b', 'spawn'),
      edge('a', 'b', 'child', 2),
      edge('a', 'c'),
      edge('b', 'a', 'message', 3),
      edge('b', 'c'),
      edge('c', 'c', 'child'),
    ];
    expect(tree(runOf(['a', 'b', 'c', 'd'], edges))).toEqual([
      'a',
      '│  called tools/a',
      '├─ b (spawned, 2 child turns)',
      '│  │  called tools/b',
      '│  ├─ a (3 messages, see above)',
      '│  └─ c (1 message, see below)',
      '└─ c (1 message)',
      '   │  called tools/c',
      '   └─ c (1 child turn, see above)',
      'd',
      '   called tools/d',
    ]);
  });

  test('an agent that only replied under its bare key did not join', () => {
    const run = { ...runOf([], [edge('a', 'b')]), agents: [{ id: 'b', turns: 0, ...nothing }] };
    expect(tree(run)).toEqual(['a', '└─ b (1 message, did not join)']);
  });

  test('shows every hop and every touch exactly once, whatever the graph', () => {
    const name = fc.constantFrom(...'abcdef');
    const pairs = fc.uniqueArray(fc.tuple(name, name), { selector: String });
    fc.assert(
      fc.property(fc.uniqueArray(name), pairs, (members, hops) => {
        const lines = tree(
          runOf(
            members,
            hops.map(([from, to]) => edge(from, to)),
          ),
        );
        expect(lines.filter((line) => line.includes('1 message'))).toHaveLength(hops.length);
        expect(lines.flatMap((line) => /tools\/(.)/.exec(line)?.[1] ?? []).sort()).toEqual(
          members.toSorted(),
        );
      }),
    );
  });

  test('what is not the whole story says so', () => {
    const run = runOf([], []);
    expect(show({ ...run, partial: true }).join()).toMatch(/has nothing of it.*only its beginning/);
    const none = { turns: 0, calls: 0, tasks: 0, stopped: 0, exposed: 0, delivered: 0 };
    const preview = { run, complete: false, ...none, halted: [], grants: [], reached: [] };
    expect(stopped(preview, { id: 'run', dryRun: true }).join()).toContain('figures may be higher');
    const found = {
      erased: 1,
      readers: [],
      readerCount: 0,
      runs: [],
      wrote: [],
      unfollowed: [],
      complete: true,
    };
    expect(forgotten({ ...found, partial: true }, { path: 'a' }).join()).toContain('This is partial');
  });
});

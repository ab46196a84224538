import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { EXIT } from '../../src/cli/failure.ts';
import { CATALOGUE } from '../../src/cli/owner/catalogue.ts';
import { createProgram } from '../../src/cli/program.ts';
import { escapeText } from '../../src/cli/terminal.ts';
import { OPERATIONS } from '../../src/contract/operations.ts';
import { ROOT } from './processes.ts';
import { PATIENTLY, shell, workspaces } from './terminal.ts';

const workspace = workspaces();

/** A workspace in which planner may message reviewer. */
async function connected() {
  const w = await workspace();
  const [planner, reviewer] = [await w.agent('planner'), await w.agent('reviewer')];
  const { session, grants } = await w.json('connect planner reviewer');
  const as = ({ token }: { token: string }) => ({ env: { LEASEHOLD_AGENT_KEY: token } });
  return { ...w, planner, reviewer, session, grants, asPlanner: as(planner), asReviewer: as(reviewer) };
}

test('every operation of an owner has a command, and its help has every field', async () => {
  const { text } = shell({});
  const byHand = { putFile: 'files put', getFile: 'files get', exportAudit: 'audit export' };
  for (const [name, { who, input }] of Object.entries<any>(OPERATIONS)) {
    if (!who.includes('owner') && !who.includes('admin')) continue;
    const entry = (CATALOGUE as any)[name];
    const words = entry?.words ?? (byHand as any)[name];
    const help = await text(`${words} --help`);
    expect(help).toContain(`Usage: leasehold ${words} `);
    const nested = { constraints: 'maxuses', cost: 'perexchange' } as Record<string, string>;
    for (const field of entry ? Object.keys(input.shape) : [])
      if (!entry.omit?.includes(field))
        expect(help.replaceAll('-', ''), words).toContain(nested[field] ?? field.toLowerCase());
  }
});

test('a workspace is deleted with the admin key, and only by its name', async () => {
  const { text, json, attempt } = await workspace();
  const { id } = await json('workspaces show');
  const slips = [
    await attempt(`workspaces delete ${id}`),
    await attempt(`workspaces delete ${id} --confirm other`),
  ];
  expect(slips.map(({ stderr }) => stderr)).toEqual([
    expect.stringContaining('--confirm'),
    expect.stringContaining('nothing was deleted'),
  ]);
  expect(
    await text(`workspaces delete ${id} --confirm test`, { env: { LEASEHOLD_KEY: undefined } }),
  ).toContain('Deleted');
  expect(await text('workspaces list')).not.toContain(id);
});

test('an owner can run a workspace from the command line alone', async () => {
  const { text, json, owner, session, planner, url } = await connected();
  const { id: workspaceId } = await json('workspaces show');
  expect(await text('workspaces create second')).toMatch(/shown this once:\n {2}lh_owner_/);
  expect(await text('workspaces list')).toContain('second');
  expect(await text(`keys create-owner ${workspaceId} --label spare`)).toContain('lh_owner_');

  expect(await text('agents create Archivist --approval owner')).toMatch(
    /archivist, shown this once:\n {2}lh_agent_/,
  );
  await text('agents update archivist --description Files');
  expect(await text('agents list')).toMatch(
    /^ID +STATUS +APPROVAL.*\n(.*\n)*archivist +active +owner +- +Files\n/,
  );
  expect(await text('agents suspend archivist')).toContain('archivist is suspended');
  expect(await text('agents resume archivist')).toBe('archivist is active.\n');
  expect(await text('agents show archivist')).toMatch(/^status +active$/m);
  expect(await json('agents clear-seen archivist')).toMatchObject({ clearedBytes: 0 });

  const { keyId } = await json('keys create archivist --label laptop');
  expect(await text(`keys revoke ${keyId}`)).toContain(`Revoked ${keyId} of archivist`);
  expect(await text('keys list --agent archivist')).toMatch(/revoked +- +laptop/);

  const grant = await json(
    'grants create archivist files/A:B:read,list tools/git/log:call:exact --max-uses 5 --purposes audit --expires-at 2h',
  );
  expect(grant).toMatchObject({
    capabilities: [
      { resource: 'files/A:B', actions: ['list', 'read'], scope: 'descendants' },
      { resource: 'tools/git/log', actions: ['call'], scope: 'exact' },
    ],
    constraints: { maxUses: 5, purposes: ['audit'] },
  });
  expect((Date.parse(grant.constraints.expiresAt) - Date.now()) / 3_600_000).toBeCloseTo(2, 1);
  expect(await text(`grants narrow ${grant.id} files/A:B:read --max-uses 2`)).toContain('maxUses=2');
  expect(await text('grants list --subject archivist')).toMatch(/uses=2 +files\/A:B:read\n$/);
  expect(await text(`grants show ${grant.id}`)).toContain(`${grant.id} (archivist, active)`);

  await text('ceiling set messages:* files:read');
  expect(await text('ceiling show')).toBe('messages:* files:read\n');
  await text('ceiling clear');
  expect(await owner.getCeiling()).toEqual({ capabilities: null });

  const turn = await planner.openTurn();
  expect(await text('turns list')).toContain(turn.id);
  expect(await text(`turns close ${turn.id}`)).toContain('is closed');

  await text('grants create planner messages/archivist:send');
  const asked = await planner.openSession({ to: 'archivist' });
  expect((await json('sessions list --no-approved')).items).toMatchObject([{ id: asked.id }]);
  expect(await json(`sessions approve ${asked.id}`)).toMatchObject({ approved: true });
  expect((await json(`sessions renew ${session.id} 1h`)).expiresAt < session.expiresAt).toBe(true);

  const { id } = await json('collaborations create launch');
  await text(`sessions open reviewer archivist --collaboration-id ${id}`);
  expect(await text(`collaborations revoke ${id}`)).toContain('"launch" is revoked');
  expect(await text('sessions bars')).toMatch(/reviewer +archivist +collaboration_ended/);

  const upstream = ['upstreams', 'put', 'git', `${url}/unused`, '--per-exchange', '3'];
  expect(await json([...upstream, '--headers', 'Authorization: Bearer a:b'])).toMatchObject({
    headerNames: ['Authorization'],
    cost: { perExchange: 3 },
  });
  expect(await text('upstreams list')).toMatch(/git +untrusted +perExchange=3 +Authorization/);
  expect(await text('upstreams delete git')).toBe('Deleted git.\n');
  expect(await text('tasks list')).toBe('None.\n');
  expect(await text('agents halt archivist')).toContain('archivist is halted for good');
});

test('a list is whole unless it is limited, and then says how to go on', async () => {
  const { attempt, json, owner } = await workspace();
  for (let n = 0; n < 103; n++) await owner.createCollaboration({ name: `c${n}` });
  expect((await json('collaborations list')).items).toHaveLength(103);
  const { stderr } = await attempt('collaborations list --limit 101');
  const rest = await json(`collaborations list ${/--after \S+/.exec(stderr)![0]}`);
  expect(rest).toMatchObject({ items: [{ name: 'c101' }, { name: 'c102' }], next: null });
});

describe('taking back', () => {
  test('revoking a session says what was stopped, exposed and delivered', async () => {
    const { text, planner, reviewer, session } = await connected();
    await planner.sendBatch({ to: 'reviewer', messages: [1, 2, 3, 4, 5, 6].map((payload) => ({ payload })) });
    const [first] = (await reviewer.receive({ max: 3, waitSeconds: 30, ackSeconds: 600 })).items;
    await reviewer.ack({ acks: [{ sessionId: session.id, messageId: first!.messageId, outcome: 'done' }] });
    expect(await text(`sessions revoke ${session.id}`)).toMatch(
      /is revoked.*\n +stopped +3 .*\n +exposed +2 .*\n +delivered +1 /,
    );
    expect(await text(`messages list ${session.id} --state runtime_acked --include payload`)).toMatch(
      /runtime_acked .* 1\n$/,
    );
  });

  test('revoking a grant closes open turns, unless told not to', async () => {
    const { text, planner, grants } = await connected();
    const turn = planner.as((await planner.openTurn()).token);
    expect(await text(`grants revoke ${grants[0].id} --no-close-turns`)).toContain('may still use it');
    expect(await turn.send({ to: 'reviewer', payload: 1 })).toMatchObject({ status: 'accepted' });
    expect(await text(`grants revoke ${grants[0].id}`)).toContain('are closed');
    await expect(turn.send({ to: 'reviewer', payload: 2 })).rejects.toMatchObject({ code: 'turn_ended' });
  });

  test('it is repeated until complete, and claims nothing if time runs out first', async () => {
    let incomplete = 2;
    const slow = createServer((_request, response) =>
      response.end(JSON.stringify({ agent: { id: 'a', status: 'suspended' }, complete: --incomplete < 0 })),
    ).listen(0, '127.0.0.1');
    onTestFinished(() => void slow.close());
    await once(slow, 'listening');
    const url = `http://127.0.0.1:${(slow.address() as AddressInfo).port}`;
    const { attempt, json } = shell({ LEASEHOLD_URL: url, LEASEHOLD_KEY: 'any' });
    expect(await json('agents suspend a')).toMatchObject({ complete: true });
    expect(incomplete).toBe(-1);

    incomplete = Infinity;
    expect(await attempt('agents suspend a --wait-seconds 0')).toMatchObject({ status: 9, stdout: '' });

    await once(slow.close(), 'close');
    expect(await attempt('agents list')).toMatchObject({ status: 8, stderr: expect.stringContaining(url) });
  });
});

describe('connect, send, listen and explain', () => {
  test('connecting twice makes nothing more, and connecting to nobody makes nothing', async () => {
    const { json, attempt, owner, session } = await connected();
    expect(await json('connect Planner reviewer')).toMatchObject({
      session: { id: session.id, created: false },
      grants: [{ created: false }, { created: false }],
    });
    expect(await attempt('connect planner nobody')).toMatchObject({ status: 6 });
    expect((await owner.listGrants()).items).toHaveLength(2);
  });

  test('listen prints what send sent, and leaves what it did not print', async () => {
    const { text, json, asPlanner, asReviewer, session } = await connected();
    expect(await text('send reviewer 123', asPlanner)).toContain('parked');
    await text(`send --session ${session.id} - --parse`, { ...asPlanner, stdin: '{"id":12345678901234567}' });
    expect(await json('listen --count 1', asReviewer)).toMatchObject({ sender: 'planner', payload: '123' });
    expect(await text('listen --count 1', asReviewer)).toMatch(
      / {2}planner {2}\{"id":1234567890123456\d\}\n$/,
    );
    const states = (await json(`messages list ${session.id}`)).items.map(({ state }: any) => state);
    expect(states).toEqual(['runtime_acked', 'runtime_acked']);
  });

  test('listen ends well when it is stopped, and badly when its key is revoked', async () => {
    const { start, text, owner, asPlanner, asReviewer } = await connected();
    const hear = async (word: string) => {
      const listener = start('listen', asReviewer);
      await text(`send reviewer ${word}`, asPlanner);
      await expect.poll(listener.printed, PATIENTLY).toContain(word);
      return listener;
    };
    expect(await (await hear('first')).stop()).toMatchObject({ status: 0 });
    const listener = await hear('second');
    await owner.revokeKey({ id: (await owner.listKeys({ agent: 'reviewer' })).items[0]!.id });
    expect(await listener.ended).toMatchObject({ status: 3 });
  });

  test('send waits for a reply if asked', async () => {
    const { text, attempt, reviewer, asPlanner } = await connected();
    expect(await attempt('send reviewer early --wait-seconds 0', asPlanner)).toMatchObject({ status: 9 });
    const listener = reviewer.listen(({ payload }) => ({ echo: payload }));
    onTestFinished(() => listener.stop());
    expect(await text('send reviewer hello --wait-seconds 60', asPlanner)).toBe('{"echo":"hello"}\n');
  });

  test('explain says yes or no, in words and in its status', async () => {
    const { text, attempt, grants } = await connected();
    expect(await text('explain planner send messages/reviewer')).toContain(
      `Yes: planner may send messages/reviewer, by ${grants[0].id}`,
    );
    await text(`grants revoke ${grants[0].id}`);
    expect(await attempt('explain planner send messages/reviewer')).toMatchObject({
      status: 4,
      stdout: expect.stringMatching(/^No: .*\nno_matching_grant: .*revoked/s),
      stderr: '',
    });
  });
});

test('conformance runs the suite with the admin key', async () => {
  const { text, json, attempt } = await workspace();
  const row = 'conformance --only plain-grant-revoked';
  expect(await text(`${row} --faces http`)).toMatch(
    /^holds +http +plain-grant-revoked: .*\n\nholds: 1, fails: 0/,
  );
  expect(await json(row)).toMatchObject({
    ok: true,
    results: [{ face: 'http' }, { face: 'mcp' }, { face: 'a2a' }],
  });
  expect(await attempt(`${row} --key wrong`)).toMatchObject({ status: 3 });
  expect(await attempt(`${row} --upstream-port 1`)).toMatchObject({ status: 2 });
});

test('each kind of failure has its status, and prints only to standard error', async () => {
  const { attempt, text, session, asPlanner, asReviewer } = await connected();
  await text(`sessions revoke ${session.id}`);
  const cases: [string, number, string, object?][] = [
    ['agnets list', 2, 'Did you mean agents'],
    ['sessions open planner', 2, "missing required argument 'to'"],
    ['grants create planner files', 2, 'RESOURCE:ACTION'],
    ['grants create planner files:send', 2, 'for files, must be among'],
    ['grants create planner files:read --max-uses many', 2, 'must be a number'],
    ['grants create planner files:read --expires-at tomorrow', 2, 'RFC 3339'],
    ['ceiling set', 2, 'capabilities'],
    ['send reviewer { --parse', 2, 'not JSON', asPlanner],
    ['agents list --url localhost', 2, 'not an http or https URL'],
    ['agents list', 3, 'Set LEASEHOLD_KEY', { env: { LEASEHOLD_KEY: '' } }],
    ['agents list --key lh_owner_made_up', 3, 'invalid_credential'],
    ['send reviewer hello', 3, 'wrong_credential'],
    ['send planner hello', 4, 'no_matching_grant', asReviewer],
    ['send reviewer hello', 5, 'route_lease_revoked', asPlanner],
    ['agents show nobody', 6, 'not_found'],
    ['agents create planner', 7, 'conflict'],
  ];
  for (const [line, status, words, setting] of cases) {
    const stderr = expect.stringContaining(words);
    expect(await attempt(line, setting), line).toMatchObject({ status, stdout: '', stderr });
    expect(JSON.parse((await attempt(`--json ${line}`, setting)).stderr).error.message, line).toBeTruthy();
  }
  expect(await attempt('agents')).toMatchObject({ status: 2, stderr: expect.stringContaining('Usage:') });
});

describe('text from agents', () => {
  const TEXT = 'a\u001b[2J\u009b1m\u202eb\nforged\u007f\u2028é😀';
  const RAW = /[^\P{Cc}\n]|[\u202e\u2028]|^forged/mu;

  test('is escaped for people, and keeps its value in JSON', async () => {
    const { text, planner, asReviewer, session, owner } = await connected();
    await planner.sendBatch({
      to: 'reviewer',
      messages: [{ id: 'm\u202e', payload: TEXT }, { payload: TEXT }],
    });
    await owner.updateAgent({ id: 'planner', description: 'one\nforged\u202e' });
    await owner.putFile({ path: 'note', content: `needle ${TEXT}` });

    const asJson = await text('listen --count 1 --json', asReviewer);
    expect(JSON.parse(asJson).payload).toBe(TEXT);
    const shown = [
      asJson,
      await text('listen --count 1', asReviewer),
      await text(`messages list ${session.id} --include payload`),
      await text(['messages', 'show', session.id, 'm\u202e', '--include', 'payload']),
      await text('agents list'),
      await text('agents show planner'),
      await text('files search needle'),
    ];
    for (const output of shown) {
      expect(output).toContain('forged');
      expect(output).not.toMatch(RAW);
    }
  });

  test('loses nothing that is harmless', () => {
    expect(escapeText(TEXT)).toBe('a\\u001b[2J\\u009b1m\\u202eb\\nforged\\u007f\\u2028é😀');
  });
});

test("the manual's commands run, and it lists every command and status", async () => {
  const { text } = await workspace();
  const manual = readFileSync(join(ROOT, 'docs/reference/cli.md'), 'utf8');
  const lines = manual.match(/(?<=^leasehold ).*/gm)!;
  expect(lines.length).toBeGreaterThan(5);
  for (const line of lines)
    await text(line.match(/'.*?'|".*?"|\S+/g)!.map((word) => word.replace(/^['"]|['"]$/g, '')));

  const cells = manual.replace(/ +/g, ' ');
  for (const command of createProgram({ packageRoot: pathToFileURL(ROOT) } as any).program.commands) {
    const inner = command.commands.map((each) => `\`${each.name()}\``).join(' ');
    expect(cells).toContain(inner ? `| \`${command.name()}\` | ${inner} |` : `\`${command.name()}`);
  }
  for (const { status, meaning } of Object.values(EXIT))
    expect(cells).toContain(`| ${status} | ${meaning} |`);
});

test('a warning goes to standard error for people, and stays in the result for programs', async () => {
  const { attempt, json } = await connected();
  const { id } = await json('grants create planner files:read');
  for (const command of ['grants create planner', `grants narrow ${id}`, 'ceiling set']) {
    const { status, stdout, stderr } = await attempt(`${command} files/*:read`);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^Warning: "files\/\*" has a "\*".*\n$/)]);
    expect(stdout).not.toContain('wildcard');
  }
  expect((await json('ceiling set files/*:read')).warnings).toHaveLength(1);
});

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/client/index.ts';
import { PATIENTLY, workspaces } from './terminal.ts';

const workspace = workspaces();

function write(root: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

const BINARY = Buffer.from([0, 255, 27, 13, 10]);

describe('files', () => {
  test('push stores a folder byte for byte, and then only what changed', async () => {
    const { cwd, json, text, attempt, owner } = await workspace();
    write(cwd, {
      'docs/a b#?%.md': '\ufeffone\r\n',
      'docs/deep/cafe\u0301.txt': 'two',
      'docs/empty': '',
      'docs/logo.bin': BINARY,
      'docs/.env': 'SECRET=1',
      'docs/Thumbs.db': '',
      'outside.txt': 'not shared',
    });
    symlinkSync('../outside.txt', join(cwd, 'docs/link.txt'));
    const stored = ['Team/a b#?%.md', 'Team/deep/caf\u00e9.txt', 'Team/empty', 'Team/logo.bin'];

    expect(await json('files push docs --to Team/ --dry-run')).toMatchObject({ stored });
    expect((await owner.listFiles()).items).toEqual([]);

    expect(await json('files push docs --to Team/')).toMatchObject({
      stored,
      unindexed: ['Team/logo.bin'],
      skipped: [{ path: '.env' }, { path: 'Thumbs.db' }, { path: 'link.txt', why: 'a link' }],
    });
    expect((await owner.listFiles()).items.map(({ path }) => path)).toEqual(stored);
    expect((await attempt(['files', 'get', stored[0]!])).bytes).toEqual(Buffer.from('\ufeffone\r\n'));

    write(cwd, { 'docs/empty': 'no longer' });
    const before = await owner.getFile({ path: 'Team/logo.bin' });
    const again = await attempt('files push docs --to Team', { isTTY: true });
    expect(again.stdout).toContain('1 file stored, 3 unchanged.');
    expect(again.stderr).toContain('/4 files');
    expect(await owner.getFile({ path: 'Team/logo.bin' })).toEqual(before);
    expect(await text('files push docs --to Team --hidden')).toContain('2 files stored, 4 unchanged.');
  });

  test('push names each file that it cannot store, and stores the rest', async () => {
    const { cwd, attempt } = await workspace();
    write(cwd, { 'docs/big': Buffer.alloc(LIMITS.fileBytes + 1), 'docs/bell\u0007': 'x', 'docs/fine': 'x' });
    const { status, stdout, stderr } = await attempt('files push docs');
    expect([status, stdout]).toEqual([2, '1 file stored, 0 unchanged.\n']);
    expect(stderr).toMatch(/^error: 2 files .*\n {2}bell\\u0007: .*control.*\n {2}big: it is 1048577 bytes/);
    expect((await attempt('files push absent')).stderr).toContain('there is no such file or folder');
  });

  test('put, get, search and forget', async () => {
    const { cwd, text, json, attempt } = await workspace();
    await text('files put Notes/raw -', { stdin: BINARY });
    await text('files get Notes/raw -o copy');
    expect(readFileSync(join(cwd, 'copy'))).toEqual(BINARY);
    expect(await json('files get Notes/raw')).toMatchObject({ base64: BINARY.toString('base64') });
    expect(await attempt('files put Notes/raw copy --if-none-match *')).toMatchObject({ status: 7 });

    await text('files put Notes/plan -', { stdin: 'launch\tat \u001b[31mdawn\r\n' });
    expect(await text('files get Notes/plan', { isTTY: true })).toBe('launch\tat \\u001b[31mdawn\n');
    expect(await text('files search launch')).toContain('Notes/plan');
    expect(await text('files forget Notes --dry-run')).toContain('Would erase 2 files');
    expect(await text('files forget Notes')).toContain('Erased 2 files');
    expect(await text('files list')).toBe('None.\n');
  });
});

describe('audit', () => {
  test('tail prints the last events and then each new one, once', async () => {
    const { start, text, agent } = await workspace();
    for (const id of ['a', 'b', 'c']) await agent(id);
    const subjects = (lines: string) => lines.match(/.+/g)?.map((line) => JSON.parse(line).details.subject);
    await expect.poll(() => text('audit list --subject c --since 1h'), PATIENTLY).toContain('agent.create');

    const tail = start('audit tail -n 2 --type agent.create --json');
    await expect.poll(() => subjects(tail.printed()), PATIENTLY).toEqual(['b', 'c']);
    await agent('d');
    await expect.poll(() => subjects(tail.printed()), PATIENTLY).toContain('d');
    await agent('e');
    await expect.poll(() => subjects(tail.printed()), PATIENTLY).toEqual(['b', 'c', 'd', 'e']);
    expect(await tail.stop()).toMatchObject({ status: 0, stderr: '' });
    expect(await text('audit stats')).toMatch(/^outcomes +allowed=[1-9]/m);
  });

  test('an export verifies offline, and an altered one names its line', async () => {
    const { cwd, url, text, json, attempt, agent } = await workspace();
    await agent('planner');
    await expect.poll(() => text('audit export'), PATIENTLY).toContain('planner');
    await text('audit export -o log.ndjson');
    const { checkpoint, events } = await json('audit verify log.ndjson');
    expect(events).toBeGreaterThan(0);

    writeFileSync(join(cwd, 'keys.json'), await (await fetch(`${url}/.well-known/jwks.json`)).text());
    const offline = { env: { LEASEHOLD_URL: 'none', LEASEHOLD_KEY: '' } };
    expect(await text(`audit verify log.ndjson --jwks keys.json --earlier ${checkpoint}`, offline)).toMatch(
      /^Verified/,
    );

    const log = readFileSync(join(cwd, 'log.ndjson'), 'utf8');
    const line = log.split('\n').findIndex((each) => each.includes('planner')) + 1;
    expect(
      await attempt('audit verify - --jwks keys.json', {
        ...offline,
        stdin: log.replace('planner', 'plotter'),
      }),
    ).toMatchObject({
      status: 1,
      stdout: `Not verified. -:${line}: The event does not match its hash.\n`,
    });
    // The next character of base64 sets an unused bit, and so decodes to the same signature.
    const respelled = log.replace(/.(?="\}\n$)/, (last) => String.fromCharCode(last.charCodeAt(0) + 1));
    expect(await attempt('audit verify - --jwks keys.json', { ...offline, stdin: respelled })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('It is not a checkpoint signed by these keys.'),
    });
    for (const wrong of ['absent', '.', 'log.ndjson --jwks log.ndjson', 'log.ndjson --earlier x'])
      expect(await attempt(`audit verify ${wrong}`), wrong).toMatchObject({ status: 2 });
  });
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { excessOf } from '../../src/authority/terms.ts';
import { parseManifest } from '../../src/cli/apply/manifest.ts';
import { fits } from './fits.ts';
import { ROOT } from './processes.ts';
import { PATIENTLY, workspaces } from './terminal.ts';

const workspace = workspaces();

/** The manual's own example. Registering its upstream calls nothing. */
const FILE = /```yaml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/reference/cli.md'), 'utf8'))![1]!;
const lineOf = (text: string) => FILE.slice(0, FILE.indexOf(text)).split('\n').length;

async function applying() {
  const w = await workspace();
  const env = { TRACKER_TOKEN: 'a-token' };
  const save = (content: string | Buffer) => writeFileSync(join(w.cwd, 'team.yaml'), content);
  async function apply(content: string | Buffer, flags = '') {
    save(content);
    const report = await w.json(`apply team.yaml ${flags}`.trim(), { env });
    const brief = (steps: any[]) => steps.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
    return { ...report, did: brief(report.changes), left: brief(report.held) };
  }
  const { owner } = w;
  const state = () =>
    Promise.all([owner.listAgents(), owner.listGrants(), owner.listSessions(), owner.listUpstreams()]);
  const grant = async (name: string) =>
    (await owner.listGrants()).items.findLast((each) => each.name === name)!;
  const logged = (filters: object) =>
    expect.poll(async () => (await owner.listAudit(filters)).items, PATIENTLY).not.toEqual([]);
  return { ...w, env, save, apply, state, grant, logged };
}

const EVERYTHING = [
  'create agent planner',
  'create agent reviewer',
  'create upstream tracker',
  'create grant "hand out work" of planner',
  'create grant "review" of reviewer',
  'create session planner -> reviewer',
];

test('a dry run changes nothing, a first run makes it all, and a second changes nothing', async () => {
  const { apply, state, owner, text } = await applying();
  const empty = await state();
  expect((await apply(FILE, '--dry-run')).did).toEqual(EVERYTHING);
  expect(await state()).toEqual(empty);

  const first = await apply(FILE);
  expect(first.did).toEqual(EVERYTHING);
  const planner = owner.as(first.changes[0].key);
  const made = await state();
  expect(await apply(FILE, '--prune --reopen')).toMatchObject({ did: [], left: [], unchanged: 6 });
  expect(await text('apply team.yaml')).toBe('0 changes made, 6 unchanged, 0 held back.\n');
  expect(await state()).toEqual(made);
  expect(await planner.send({ to: 'reviewer', payload: 1 })).toMatchObject({
    sessionId: made[2].items[0]!.id,
  });
});

test('what an owner took back stays so, until --reopen', async () => {
  const { apply, state, owner, grant, logged } = await applying();
  await apply(FILE);
  await owner.revokeGrant({ id: (await grant('hand out work')).id });
  await owner.narrowGrant({ id: (await grant('review')).id, constraints: { maxUses: 1 } });
  await owner.revokeSession({ id: (await owner.listSessions()).items[0]!.id });
  await owner.suspendAgent({ id: 'reviewer' });
  await owner.deleteUpstream({ name: 'tracker' });
  await logged({ type: 'upstream.delete' });

  const before = await state();
  expect(await apply(FILE, '--prune')).toMatchObject({
    did: [],
    left: EVERYTHING.slice(1).map((step) => step.replace('create', 'hold')),
  });
  expect(await state()).toEqual(before);

  expect((await apply(FILE, '--reopen')).did).toEqual([
    'resume agent reviewer',
    'create upstream tracker',
    'create grant "hand out work" of planner',
    'replace grant "review" of reviewer',
    'create session planner -> reviewer',
  ]);
  expect(await apply(FILE)).toMatchObject({ did: [], left: [] });

  await owner.haltAgent({ id: 'planner' });
  expect(await apply(FILE, '--reopen')).toMatchObject({ did: [], left: { length: 3 } });
});

test('an edit narrows a grant in place, and replaces it to give more', async () => {
  const { apply, grant } = await applying();
  await apply(FILE);
  const [handOut, review] = [await grant('hand out work'), await grant('review')];
  const edited = FILE.replace('maxUses: 1000', 'maxUses: 10')
    .replace('read,search', 'read,search,write')
    .replace('Hands out', 'Plans');

  expect((await apply(edited)).did).toEqual([
    'narrow grant "hand out work" of planner',
    'update agent planner',
    'replace grant "review" of reviewer',
  ]);
  expect(await grant('hand out work')).toMatchObject({ id: handOut.id, constraints: { maxUses: 10 } });
  expect((await grant('review')).id).not.toBe(review.id);
  expect(await apply(edited)).toMatchObject({ did: [], left: [] });
  expect((await apply(edited, '--update-headers')).did).toEqual(['update upstream tracker']);
});

test('an expiry that has passed ends a grant, and is no error', async () => {
  const { apply, grant } = await applying();
  await apply(FILE);
  const lapsed = FILE.replace('maxUses: 1000', 'maxUses: 1000\n      expiresAt: 2020-01-01T00:00:00Z');
  await apply(lapsed);
  expect(await grant('hand out work')).toMatchObject({ live: false });
  expect(await apply(lapsed)).toMatchObject({ did: [], left: { length: 1 } });
});

test('prune takes back only what the file has a heading for, and halts nobody', async () => {
  const { apply, owner } = await applying();
  await apply(FILE);
  const unnamed = await owner.createGrant({
    subject: 'planner',
    capabilities: [{ resource: 'files', actions: ['read'] }],
  });
  const less = 'agents:\n  - id: planner\n    description: Hands out work\ngrants: []\nsessions:\n';
  expect((await apply(less)).did).toEqual([]);
  expect((await apply(less, '--prune')).did).toEqual([
    'suspend agent reviewer',
    'revoke grant "hand out work" of planner',
    'revoke grant "review" of reviewer',
    'revoke session planner -> reviewer',
  ]);
  expect((await apply(less, '--prune')).did).toEqual([]);
  expect(await owner.getGrant({ id: unnamed.id })).toMatchObject({ live: true });
  expect((await apply('upstreams: []', '--prune')).did).toEqual(['delete upstream tracker']);
});

test('a file gives the same result however it was saved', async () => {
  const { apply } = await applying();
  const clean = FILE.replace('Hands out work', 'Répartit le travail').replace(
    'maxUses: 1000',
    'maxUses: 1000\n      expiresAt: 2099-01-01T00:00:00Z',
  );
  await apply(clean);
  const utf16 = Buffer.from(`\ufeff${clean}`, 'utf16le');
  const forms = {
    windows: `\ufeff${clean.replaceAll('\n', '\r\n')}`,
    oldMac: clean.replaceAll('\n', '\r'),
    powerShell: utf16,
    bigEndian: Buffer.from(utf16).swap16(),
    decomposed: clean.normalize('NFD'),
    pasted: clean.replaceAll(' ', '\u00a0'),
    quotedNumber: clean.replace('1000', '"1000"'),
    spacedTime: clean.replace('2099-01-01T00:00:00Z', '2099-01-01 02:00:00+0200'),
    emptyDescription: clean.replace('approval: owner', 'approval: owner\n    description:'),
    markers: `---\n${clean}\n---\n`,
    loose: clean.replaceAll('\n', '  \n\n'),
    json: JSON.stringify(parse(clean), null, '\t'),
    trailingCommas: JSON.stringify(parse(clean), null, 2).replace(/"\n/g, '",\n'),
  };
  for (const [name, form] of Object.entries(forms))
    expect(await apply(form, '--prune'), name).toMatchObject({ did: [], left: [], unchanged: 6 });
});

describe('a fault names its line', () => {
  test('and nothing is changed', async () => {
    const { save, attempt, state, env, owner } = await applying();
    await owner.setCeiling({
      capabilities: ['messages', 'files', 'tools'].map((resource) => ({ resource, actions: ['*'] })),
    });
    const empty = await state();
    const cases: [string, string, string, BufferEncoding?][] = [
      ['description: Hands', 'descripton: Hands', 'agents.0.descripton: is not a known field'],
      ['id: reviewer', 'id: 007', 'agents.1.id: must be text: put it in quotes'],
      ['id: reviewer', 'id: Planner', 'agents.1: planner is listed twice'],
      ['approval: owner', 'id: again', 'Map keys must be unique'],
      ['    approval: owner', '\tapproval: owner', 'Tabs are not allowed'],
      ['subject: reviewer', 'subject: reveiwer', 'grants.1.subject: there is no agent reveiwer'],
      ['subject: reviewer', 'subject:', 'grants.1.subject: needs a value'],
      ['messages/reviewer:send', 'messages/reviewer', 'grants.0.capabilities.0: must be RESOURCE:ACTION'],
      ['messages/reviewer:send', 'messages/reviewer:read', 'grants.0.capabilities.0.actions: for messages'],
      [
        'capabilities:\n      - messages/reviewer:send',
        'capabilities:\n      - agents:spawn',
        'grants.0.capabilities: goes beyond',
      ],
      ['maxUses: 1000', 'expiresAt: 01/02/2030', 'grants.0.constraints.expiresAt: must be an RFC 3339 time'],
      ['maxUses: 1000', 'maxUses:', 'grants.0.constraints.maxUses: needs a value'],
      ['agents:', '```yaml\nagents:', 'is a Markdown fence'],
      ['agents:', '// The team\nagents:', 'is a comment of another language'],
      ['TRACKER_TOKEN', 'UNSET', 'upstreams.0.headers.Authorization: UNSET is not set'],
      ['sessions:', '---\nsessions:', 'starts a second document'],
      ['Hands out', 'Répartit', 'this is not UTF-8 text', 'latin1'],
    ];
    for (const [right, wrong, problem, encoding] of cases) {
      save(Buffer.from(FILE.replace(right, wrong), encoding));
      const stderr = expect.stringContaining(`team.yaml:${lineOf(right)}: ${problem}`);
      expect(await attempt('apply team.yaml', { env }), wrong).toMatchObject({
        status: 2,
        stdout: '',
        stderr,
      });
    }
    save('# Nothing yet\n');
    expect((await attempt('apply team.yaml --prune')).stderr).toContain('team.yaml:1: is empty');
    expect(await state()).toEqual(empty);
  });

  test('also when only the service sees it, and the keys made so far are shown', async () => {
    const { save, attempt, env } = await applying();
    save(FILE.replace('https://', 'ftp://'));
    const { status, stdout, stderr } = await attempt('apply team.yaml --json', { env });
    expect(status).toBe(2);
    expect(JSON.parse(stderr).error.message).toContain(
      `team.yaml:${lineOf('- name: tracker')}: upstream tracker: url: must be HTTPS`,
    );
    expect(JSON.parse(stdout).changes).toMatchObject([
      { key: expect.stringMatching(/^lh_agent_/) },
      { name: 'reviewer' },
    ]);
  });
});

describe('a warning names the line and the fix', () => {
  test.each([
    [
      'tools/tracker',
      'files/Customers #42',
      '"#42" is read as a comment, and left out. Put the value in quotes',
    ],
    ['Hands out work', '#1 planner', '"#1 planner" is read as a comment'],
    ['Hands out work', '&more to come', '"&more" is read as an anchor'],
    ['1000', '1.000', '1.000 is read as 1. Write plain digits.'],
    ['1000', '0100', '0100 is read as 100.'],
  ])('of %s written as %s', (right, wrong, warning) => {
    const text = FILE.replace(right, wrong).replace('[call]', '["*"]');
    expect(parseManifest('team.yaml', text).warnings).toEqual([
      expect.stringContaining(`team.yaml:${lineOf(right)}: ${warning}`),
    ]);
  });

  test.each([
    ['Hands out work', 'Hands out work # a comment'],
    ['Hands out work', '"Hands out #42" #comment'],
    ['Hands out work', 'Knows C#'],
    ['1000', '1000 #comment'],
    ['- id: planner', '- id: &lead planner\n  - id: other\n    description: *lead\n  - id: third'],
  ])('but not of %s written as %s', (right, other) => {
    expect(parseManifest('team.yaml', FILE.replace(right, other)).warnings).toEqual([]);
  });

  test('in a dry run, in a real one, and beside the fault that it explains', async () => {
    const { apply, attempt, save, env } = await applying();
    const text = FILE.replace('files/Plans', 'files/*');
    const warning = `team.yaml:${lineOf('- name: review')}: "files/*" has a "*"`;
    expect((await apply(text, '--dry-run')).warnings).toEqual([expect.stringContaining(warning)]);
    expect(await attempt('apply team.yaml', { env })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining(`Warning: ${warning}`),
    });
    save(FILE.replace('files/Plans', 'files/Plans #42'));
    expect(await attempt('apply team.yaml', { env })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('"#42:read,search" is read as a comment'),
    });
  });
});

test('the rule by which the plan foresees a narrowing agrees with an independent one', () => {
  const one = fc.constantFrom;
  const time = one('2030-01-01T00:00:00.000Z', '2031-01-01T00:00:00.000Z');
  const capabilities = fc.array(
    fc.record({
      resource: one('files', 'files/a', 'files/a/b', 'files/ab'),
      actions: one(['read'], ['read', 'write'], ['*']),
      scope: one('descendants', 'exact'),
    }),
    { minLength: 1, maxLength: 2 },
  );
  const values = {
    purposes: one(['a'], ['b'], ['a', 'b']),
    notBefore: time,
    expiresAt: time,
    maxUses: one(0, 1),
    budget: one(0, 1),
    flowCeiling: one('trusted', 'untrusted'),
    delegationDepth: one(0, 1),
  };
  // One difference at a time, or nearly every pair would fail to fit for some other reason.
  const pairs = fc.oneof(
    ...[
      fc.record({ capabilities, constraints: one({}) }),
      ...Object.entries(values).map(([name, value]) =>
        fc.record({ capabilities: one([]), constraints: fc.record({ [name]: value }, { requiredKeys: [] }) }),
      ),
    ].map((terms) => fc.tuple(terms, terms)),
  );
  fc.assert(
    fc.property(
      pairs,
      ([inner, outer]: any) => fits(inner, outer) === (excessOf(inner, outer) === undefined),
    ),
    { seed: 1, numRuns: 3000 },
  );
});

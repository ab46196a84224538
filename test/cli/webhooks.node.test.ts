import { expect, test, vi } from 'vitest';
import { PATIENTLY, workspaces } from './terminal.ts';

const workspace = workspaces();

test('a webhook is created, tested, changed and deleted', async () => {
  const { text, json, attempt, url, owner } = await workspace();
  const printed = await text(
    `webhooks create ${url}/v1/SECRET-PATH --name chat --types a.b c.d --kinds route`,
  );
  expect(printed).toMatch(/shown this once:\n {2}whsec_\S{44}\n/);
  const { id } = (await owner.listWebhooks()).items[0]!;
  expect(await attempt(`webhooks test ${id}`)).toMatchObject({
    status: 1,
    stdout: 'The endpoint answered 404.\n',
  });
  expect(await json(`webhooks update ${id} --no-enabled --clear-filters --outcomes refused`)).toMatchObject({
    status: 'disabled',
    types: null,
    kinds: null,
    outcomes: ['refused'],
  });
  expect(printed + (await text('webhooks list')) + (await text(`webhooks show ${id}`))).not.toContain(
    'SECRET-PATH',
  );
  expect(await text(`webhooks delete ${id}`)).toBe(`Deleted ${id}.\n`);
});

test('apply makes named webhooks agree with a file, and revives none unasked', async () => {
  const { json, attempt, url, owner } = await workspace();
  const env = { HOOK: `${url}/v1/SECRET-PATH` };
  const file = (types: string) => `webhooks:\n  - { name: chat, url: "\${HOOK}", types: [${types}] }`;
  const apply = (stdin: string, flags = '', more = {}) =>
    json(`apply -${flags}`, { stdin, env: { ...env, ...more } });
  const unnamed = await owner.createWebhook({ url: env.HOOK, types: ['a.b'] });

  expect((await attempt('apply -', { stdin: file('a.b') })).stderr).toContain('HOOK is not set');
  expect((await json('apply - --dry-run', { stdin: file('a.b') })).changes).toMatchObject([
    { action: 'create' },
  ]);
  expect((await apply(file('a.b, c.d'))).changes).toMatchObject([
    { secret: expect.stringMatching(/^whsec_/) },
  ]);
  expect(await apply(file('c.d, a.b'))).toMatchObject({ changes: [], unchanged: 1 });
  const moved = await apply(file('a.b'), '', { HOOK: env.HOOK.replace('127.0.0.1', 'localhost') });
  expect(moved.changes).toMatchObject([
    { action: 'update', why: expect.stringMatching(/^types: .*url: .*localhost:\d+$/) },
  ]);
  await apply(file('a.b'));
  expect((await apply(file('a.b'), ' --update-urls')).changes).toMatchObject([{ action: 'update' }]);

  const { id } = (await owner.listWebhooks()).items[1]!;
  await owner.updateWebhook({ id, enabled: false });
  expect((await apply(file('a.b'))).held).toHaveLength(1);
  await apply(file('a.b'), ' --reopen');
  expect(await owner.getWebhook({ id })).toMatchObject({ status: 'active', types: ['a.b'], url });

  await apply('webhooks:', ' --prune');
  expect((await owner.listWebhooks()).items).toMatchObject([{ id: unnamed.id }]);
  await vi.waitFor(
    async () => expect((await apply(file('a.b'), ' --dry-run')).held).toHaveLength(1),
    PATIENTLY,
  );
});

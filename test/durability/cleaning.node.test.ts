import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { reopen } from './reopen.ts';

const DAY = 86_400_000;

test('what had ended under a release is cleaned up, once the admin has listed the workspaces', async () => {
  const release = JSON.parse(gunzipSync(readFileSync('test/durability/released/0.1.0.json.gz')).toString());
  const { answers, credentials, facts, secrets } = release;
  const server = await reopen(release, 31 * DAY);
  onTestFinished(() => server.stop());
  const { id } = answers.workspace;
  const tables = async () => [
    await server.stored('SESSION', id, facts.revokedSessionId),
    await server.stored('AGENT', id, 'halted'),
    await server.stored('INBOX', id, 'halted'),
  ];

  await server.as(secrets.ADMIN_KEY).listWorkspaces({});
  await vi.waitFor(async () => expect((await tables()).map(({ rows }) => rows)).toEqual([{}, {}, {}]), {
    timeout: 30_000,
    interval: 200,
  });

  const owner = server.as(credentials.owner);
  const cleanedAt = expect.any(String);
  expect(await owner.getSession({ id: facts.revokedSessionId })).toMatchObject({
    status: 'revoked',
    cleanedAt,
  });
  await vi.waitFor(
    async () => expect(await owner.getAgent({ id: 'halted' })).toMatchObject({ cleanedAt }),
    30_000,
  );
  expect(await owner.getAgent({ id: 'planner' })).toMatchObject({ status: 'active', cleanedAt: null });
  expect(await owner.listBars({})).toMatchObject(answers.bars);
});

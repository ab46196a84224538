import { readFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { check, refused } from '../../src/conformance/checks.ts';
import { FACES } from '../../src/conformance/drivers/driver.ts';
import { httpDriver } from '../../src/conformance/drivers/http.ts';
import { type Report, runConformance } from '../../src/conformance/index.ts';
import { serveUpstream } from '../../src/conformance/local-upstream.ts';
import { ROWS } from '../../src/conformance/rows/index.ts';
import { runSuite } from '../../src/conformance/suite.ts';
import { conformanceTable } from './table.ts';
import { deploy } from './deployment.ts';

let deployment: Awaited<ReturnType<typeof deploy>>;
beforeAll(async () => void (deployment = await deploy()));
afterAll(() => deployment.stop());

describe.each(FACES)('over %s', (face) => {
  let report: Report;
  beforeAll(async () => void (report = await deployment.run(face)));

  it.each(ROWS.filter((row) => !row.inexpressible?.[face]).map(({ id }) => id))('%s', (id) => {
    const { status, detail } = report.results.find((result) => result.id === id)!;
    expect(detail).toBeUndefined();
    expect(status).toBe('holds');
  });
});

describe('a run', () => {
  it('says why it did not try a row, and does not count that as holding', async () => {
    const { url, adminKey } = deployment;
    const { results } = await runSuite([httpDriver(url)], {
      adminKey,
      only: ['hidden-tool', 'flow-ceiling'],
    });
    expect(results).toMatchObject([
      { status: 'inexpressible', detail: expect.stringContaining('only by MCP') },
      { status: 'skipped', detail: expect.stringContaining('needs a tool server') },
    ]);
  });

  it('fails, and says so, when the tool server that it was given cannot be reached', async () => {
    const { url, adminKey } = deployment;
    const gone = await serveUpstream();
    gone.stop();
    const only = ['hidden-tool', 'flow-ceiling'];
    const report = await runConformance({
      url,
      adminKey,
      faces: ['mcp'],
      only,
      upstream: { port: 0, url: gone.url },
    });
    const failure = { status: 'fails', stage: 'outage', detail: expect.stringContaining('cannot reach') };
    expect(report).toMatchObject({ ok: false, results: [failure, failure] });
  });

  it('leaves no live agent, file or upstream behind', async () => {
    const { url, adminKey } = deployment;
    await deployment.run('http', ['flow-ceiling', 'read-is-not-write']);
    const admin = httpDriver(url).as(adminKey);
    const { id } = (await admin.listWorkspaces({})).items.at(-1)!;
    const owner = httpDriver(url).as((await admin.createOwnerKey({ id })).key);
    expect((await owner.listAgents({})).items.map(({ status }) => status)).toEqual([
      'halted',
      'halted',
      'halted',
    ]);
    expect([await owner.listFiles({}), await owner.listUpstreams({})]).toMatchObject([
      { items: [] },
      { items: [] },
    ]);
  });

  it('refuses a wrong admin key and an unknown row', async () => {
    const { url, adminKey } = deployment;
    await expect(runConformance({ url, adminKey: 'wrong' })).rejects.toMatchObject({
      code: 'invalid_credential',
    });
    await expect(runConformance({ url, adminKey, only: ['nothing'] })).rejects.toThrow('no row "nothing"');
  });

  it('shows no credential in a failure', async () => {
    await expect(refused(Promise.resolve({ token: 'lh_turn_secret' }), 'not_found')).rejects.toThrow(
      '"lh_turn_…"',
    );
  });

  it.each([
    [[1, 2], [1]],
    [{ a: 1 }, { a: undefined }],
    [null, {}],
    [{ length: 0 }, []],
  ])('does not take %j for %j', (actual, expected) => {
    expect(() => check('it', actual, expected)).toThrow('expected');
  });
});

it('has the current table in docs/reference/conformance.md (run this file with --update to write it)', async () => {
  const filepath = 'docs/reference/conformance.md';
  const page = (await readFile(filepath, 'utf8')).replace(
    /(?<=<!-- rows -->)[^]*(?=<!-- \/rows -->)/,
    () => `\n\n${conformanceTable()}\n\n`,
  );
  expect(page).toContain(ROWS[0]!.promise);
  await expect(await format(page, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(
    `../../${filepath}`,
  );
});

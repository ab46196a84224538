import { describe, expect, it, vi } from 'vitest';
import { Erasures } from '../../../durable-objects/files/erasures.ts';
import { alarmOf, intercept, ring, skip, sql, stubOf } from '../../support/faults.ts';
import { env, refused, turnOf } from '../../support/world.ts';
import { browse, found, library, pathsOf, restart, store, tablesHolding, textAt, words } from './support.ts';

describe('a forget leaves no word of a file in any table', () => {
  it.each(['stored', 'replaced', 'deleted'])('when the file was %s', async (fate) => {
    const w = await library({
      'Open/a': 'kept words',
      'Private/a': 'xylophone xylophone words',
      'Open/b': 'kept',
    });
    expect(await tablesHolding(w.object, 'ylophone')).toEqual(
      expect.arrayContaining(['contents', 'search_data']),
    );
    if (fate === 'replaced') await store(w, { 'Private/a': 'other' });
    if (fate === 'deleted') await w.deleteFile({ path: 'Private/a' });
    await w.forget({ path: 'Private' });
    expect(await tablesHolding(w.object, 'ylophone')).toEqual([]);
    expect(await found(w, 'words')).toEqual(['Open/a']);
  });

  it("when its words lie among other files' on many pages of the index", async () => {
    const w = await library({
      'Private/a': words(2000, 'secret'),
      'Open/a': words(3000, 'plain'),
      'Open/b': words(3000, 'usual'),
    });
    await sql(w.object, "INSERT INTO search (search) VALUES ('optimize')");
    await w.forget({ path: 'Private' });
    expect(await tablesHolding(w.object, 'secret')).toEqual([]);
    await sql(w.object, "INSERT INTO search (search) VALUES ('integrity-check')");
    expect(await found(w, 'w2999plain')).toEqual(['Open/a']);
  });
});

describe('a forget of more than one batch', () => {
  const BIG = Object.fromEntries(
    [0, 1, 2, 3, 4].map((n) => [`Big/${n}`, `launch xylophone${' '.repeat(200_000)}`]),
  );

  /** The forget has committed, and its alarm is held back. */
  async function begun() {
    const w = await library({ ...BIG, 'Big-2/a': 'launch' });
    const reader = await turnOf(await w.agent('analyst', browse('Big')));
    await reader.getFile({ path: 'Big/4' });
    const held = intercept(Erasures, 'dueMs', () => Date.now() + 60_000);
    expect(await w.forget({ path: 'Big' })).toMatchObject({ erased: 5, complete: false });
    const finish = async () => {
      held.mockRestore();
      skip(61_000);
      await ring(stubOf(env.FILES, w.id));
    };
    return { w, reader, finish };
  }

  it('hides everything and stops its readers from the first commit', async () => {
    const { w, reader } = await begun();
    expect(await sql(w.object, 'SELECT count(*) AS n FROM contents')).toEqual([{ n: 5 }]);
    expect(await pathsOf(w.listFiles())).toEqual(['Big-2/a']);
    await refused(w.getFile({ path: 'Big/4' }), 'not_found');
    await refused(w.deleteFile({ path: 'Big/4' }), 'not_found');
    await refused(reader.pauseTurn({ id: reader.id }), 'lineage_erased');
    const neverHadThem = await library({ 'Big-2/a': 'launch' });
    expect(await w.search({ query: 'launch' })).toEqual(await neverHadThem.search({ query: 'launch' }));
  });

  it('is finished by the alarm after a restart, and a repeat then answers the same count', async () => {
    const { w, finish } = await begun();
    expect(await w.forget({ path: 'Big' })).toMatchObject({ erased: 5, complete: false });
    await restart(w.id);
    await finish();
    expect(await tablesHolding(stubOf(env.FILES, w.id), 'ylophone')).toEqual([]);
    expect(await w.forget({ path: 'Big' })).toMatchObject({ erased: 5, complete: true });
    expect(await w.forget({ path: 'Big' })).toMatchObject({ erased: 0, complete: true });
  });

  it('spares what is written there meanwhile, and then leaves nothing to do', async () => {
    const { w, finish } = await begun();
    expect(await w.putFile({ path: 'Big/4', content: 'new', ifNoneMatch: '*' })).toMatchObject({
      created: true,
    });
    await store(w, { 'Big/5': 'newer' });
    await finish();
    expect([await textAt(w, 'Big/4'), await textAt(w, 'Big/5')]).toEqual(['new', 'newer']);
    expect(await tablesHolding(w.object, 'ylophone')).toEqual([]);
    skip(32 * 86_400_000);
    await ring(w.object);
    expect(await alarmOf(w.object)).toBeNull();
  });

  it('needs nobody to ask again', async () => {
    const w = await library(BIG);
    expect(await w.forget({ path: 'Big' })).toMatchObject({ complete: false });
    await vi.waitFor(async () => expect(await sql(w.object, 'SELECT id FROM files')).toEqual([]), 60_000);
  });
});

it('a forget of the whole tree is refused, since an empty path is more often a slip', async () => {
  const w = await library({ a: 'x' });
  await refused(w.forget({ path: '/' }), 'invalid_request');
  expect(await textAt(w, 'a')).toBe('x');
});

it('the audit log says who was handed which path, and holds no content or query', async () => {
  const w = await library({ 'A/f': 'xylophone' });
  const analyst = await w.agent('analyst', browse('A'));
  const turn = await turnOf(analyst);
  await turn.getFile({ path: 'A/f' });
  await turn.search({ query: 'xylophone' });
  await turn.listFiles();
  await refused(turn.search({ query: 'xylophone', roots: ['B'] }), 'no_matching_grant');
  await w.forget({ path: 'A' });

  const by = { agent: 'analyst', turnId: turn.id, grantId: analyst.grantId, outcome: 'allowed' };
  const expected = [
    { type: 'file.write', resource: 'files/A/f', keyId: w.keyId },
    { type: 'file.read', resource: 'files/A/f', ...by },
    { type: 'file.search', resource: 'files/A', details: { paths: ['A/f'] }, ...by },
    { type: 'file.list', resource: 'files/A', ...by },
    { type: 'file.search', resource: 'files/B', code: 'no_matching_grant' },
    { type: 'file.forget', resource: 'files/A', outcome: 'ended' },
  ];
  await vi.waitFor(
    async () => {
      const events = (await w.listAudit()).items.filter(({ type }) => type.startsWith('file.'));
      expect(events).toHaveLength(expected.length);
      expect(events).toEqual(expect.arrayContaining(expected.map((event) => expect.objectContaining(event))));
      expect(JSON.stringify(events)).not.toContain('xylophone');
    },
    { timeout: 60_000, interval: 500 },
  );
});

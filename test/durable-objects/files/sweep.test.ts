import { expect, it, vi } from 'vitest';
import { Erasures } from '../../../durable-objects/files/erasures.ts';
import { MOST_WORDS_SOUGHT, SearchIndex } from '../../../durable-objects/files/search-index.ts';
import { alarmOf, intercept, ring, skip, sql, stubOf } from '../../support/faults.ts';
import { env } from '../../support/world.ts';
import { found, library, restart, shelve, store, tablesHolding, words } from './support.ts';

/** Too many words to seek one by one. */
const large = (ending: string) => words(MOST_WORDS_SOUGHT + 1, ending);
const isSound = (object: DurableObjectStub) =>
  sql(object, "INSERT INTO search (search) VALUES ('integrity-check')");

it.each(['replaced', 'deleted'])(
  'a forget sweeps out the words of a large file that was %s',
  async (fate) => {
    const w = await library({ 'Private/a': large('secret'), 'Open/a': 'kept' });
    await (fate === 'deleted' ? w.deleteFile({ path: 'Private/a' }) : store(w, { 'Private/a': 'w1secret' }));
    expect(await found(w, 'w2secret')).toEqual([]);
    await w.forget({ path: 'Elsewhere' });
    expect(await tablesHolding(w.object, 'secret')).toContain('search_data');
    await w.untilComplete('forget', { path: 'Private' });
    expect(await tablesHolding(w.object, 'secret')).toEqual([]);
    expect(await found(w, 'kept')).toEqual(['Open/a']);
  },
);

it('a forget leaves no word, however often the index has been swept', async () => {
  const w = await library({ 'Private/a': large('secret') });
  // These add levels to the index, which later stand empty above all its segments.
  for (const path of ['Private/b', 'Private/c']) {
    await store(w, { [path]: 'small' });
    await sql(w.object, "INSERT INTO search (search) VALUES ('optimize')");
  }
  for (let round = 0; round < 6; round++) {
    await store(w, { 'Private/a': large('secret'), ...(round % 3 === 2 && { [`Open/${round}`]: 'kept' }) });
    await w.untilComplete('forget', { path: 'Private' });
    expect(await tablesHolding(w.object, 'secret')).toEqual([]);
  }
  await isSound(w.object);
  expect(await found(w, 'kept')).toEqual(['Open/2', 'Open/5']);
});

it('a forget is not complete until its sweep is, which outlasts a restart and other writes', async () => {
  const w = await library({ 'Private/a': large('secret') });
  await shelve(w.object, 3, (n) => [`Open/${n}`, words(20_000, `${n}${'x'.repeat(20)}`)]);
  const held = [intercept(Erasures, 'dueMs', () => null), intercept(SearchIndex, 'nextSweepMs', () => null)];
  expect(await w.forget({ path: 'Private' })).toMatchObject({ erased: 1, complete: false });
  expect(await sql(w.object, 'SELECT path FROM residue')).toEqual([{ path: 'Private/a' }]);
  await restart(w.id);
  for (const each of held) each.mockRestore();
  await store(w, { 'Private/b': 'written since', 'Open/late': large('late') });
  const object = stubOf(env.FILES, w.id);
  await vi.waitFor(async () => expect(await sql(object, 'SELECT 1 FROM residue')).toEqual([]), 30_000);
  expect(await sql(object, "SELECT id FROM search_data WHERE instr(block, CAST('secret' AS BLOB))")).toEqual(
    [],
  );
  expect([await found(w, 'since'), await found(w, 'w7late')]).toEqual([['Private/b'], ['Open/late']]);
});

it('a forget of many small files sweeps once, and of a few seeks their words', async () => {
  const w = await library({ 'Few/a': 'some secret' });
  await shelve(w.object, 300, (n) => [`Many/${n}`, words(40, 'hidden')]);
  const sweeps = intercept(SearchIndex, 'sweep', (proceed) => proceed());
  expect(await w.forget({ path: 'Few' })).toMatchObject({ complete: true });
  expect(sweeps).toHaveBeenCalledTimes(0);
  expect(await w.forget({ path: 'Many' })).toMatchObject({ erased: 300, complete: true });
  expect(sweeps).toHaveBeenCalledTimes(1);
  expect([await tablesHolding(w.object, 'ecret'), await tablesHolding(w.object, 'hidden')]).toEqual([[], []]);
});

it('what a delete left in the index is swept after a week, and then nothing is due', async () => {
  const w = await library({ a: large('secret') });
  await w.deleteFile({ path: 'a' });
  skip(7 * 86_400_000 + 1000);
  await ring(w.object);
  expect(await tablesHolding(w.object, 'secret')).toEqual([]);
  expect(await alarmOf(w.object)).toBeNull();
});

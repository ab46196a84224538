import { runInDurableObject } from 'cloudflare:test';
import { expect, it, vi } from 'vitest';
import { placeFor, rootTerms } from '../../../durable-objects/files/match.ts';
import { Reindexing } from '../../../durable-objects/files/reindexing.ts';
import { FILES_SCHEMA } from '../../../durable-objects/files/schema.ts';
import { Database } from '../../../durable-objects/storage/database.ts';
import { STORAGE_SCHEMA } from '../../../durable-objects/storage/schema.ts';
import { intercept, sql, stubOf } from '../../support/faults.ts';
import { env, workspace } from '../../support/world.ts';
import { found, restart, tablesHolding, textAt, words } from './support.ts';

const BEFORE = FILES_SCHEMA.slice(
  0,
  FILES_SCHEMA.findIndex((step) => step.includes('ADD COLUMN words')),
);

/** A workspace whose files were stored, with these terms, before the migration. */
async function upgraded(files: [path: string, content: string | Uint8Array, terms: string][]) {
  const w = await workspace();
  await runInDurableObject(stubOf(env.FILES, w.id), (_, { storage }) => {
    const db = new Database(storage, { storage: STORAGE_SCHEMA, files: BEFORE });
    db.create();
    db.run('UPDATE cells SET json = ?', JSON.stringify({ name: w.id, writes: files.length }));
    for (const [index, [path, content, terms]] of files.entries()) {
      const [id, bytes, length] = [placeFor(path, index + 1), Buffer.from(content), terms.split(' ').length];
      db.run(
        "INSERT INTO files VALUES (?, ?, ?, ?, printf('%064d', 7), 1000, ?, '{}')",
        id,
        path,
        index + 1,
        bytes.length,
        length,
      );
      db.run('INSERT INTO contents VALUES (?, ?)', id, bytes);
      db.run('INSERT INTO search (rowid, roots, terms) VALUES (?, ?, ?)', id, rootTerms(path), ` ${terms}`);
    }
  });
  await runInDurableObject(stubOf(env.FILES, w.id), (_, { storage }) => storage.sync());
  await restart(w.id);
  return Object.assign(w, { object: stubOf(env.FILES, w.id) });
}

it('a few stored files are found by the new rules from the first search, and are otherwise the same', async () => {
  const w = await upgraded([
    ['A/trip', 'On to Wrocław', 'on to wrocław'],
    ['A/log', '\x1b[31merror\x1b[0m', '31merror 0m'],
    ['A/json', String.raw`{"name":"M\u00fcller"}`, 'name m u00fcller'],
    ['A/note', 'tea ❤️', 'tea'],
    ['A/plain', 'nothing new', 'nothing new'],
    ['A/legacy', Buffer.from('Søren café', 'latin1'), 'søren cafe'],
  ]);
  const queries = ['wroclaw', 'Wrocław', 'error', 'müller', '❤', 'new', 'café', 'soren', '31merror'];
  const hits = [];
  for (const query of queries) hits.push((await found(w, query, ['A'])).join());
  expect(hits).toEqual([
    'A/trip',
    'A/trip',
    'A/log',
    'A/json',
    'A/note',
    'A/plain',
    'A/legacy',
    'A/legacy',
    '',
  ]);
  expect(await textAt(w, 'A/log')).toBe('\x1b[31merror\x1b[0m');
  for (const file of (await w.listFiles()).items)
    expect(file).toMatchObject({ sha256: '7'.padStart(64, '0'), updatedAt: new Date(1000).toISOString() });
});

it('many are reindexed in the background, a step at a time, and can be forgotten afterwards', async () => {
  const text = `Łódź ${words(3000, 'secret')}`;
  const steps = intercept(Reindexing, 'run', (proceed) => proceed());
  const w = await upgraded([
    ['A/large', text, text.replace('Łódź', 'łodz')],
    ...Array.from({ length: 120 }, (_, n): [string, string, string] => [`B/${n}`, 'Łódź', 'łodz']),
  ]);
  // Looking wakes the object and commits nothing, so only the migration can have set its alarm.
  const outdated = () => sql(w.object, 'SELECT id FROM files WHERE words IS NULL');
  await vi.waitFor(async () => expect(await outdated()).toEqual([]), 30_000);
  expect(steps).toHaveBeenCalledTimes(3);
  expect([await found(w, 'lodz', ['A']), await found(w, 'lodz', ['B/119'])]).toEqual([
    ['A/large'],
    ['B/119'],
  ]);
  await w.untilComplete('forget', { path: 'A' });
  expect(await tablesHolding(w.object, 'secret')).toEqual([]);
});

it('a file that is reindexed, or written afterwards, does not look through the ids of its whole folder', async () => {
  const has = vi.spyOn(Database.prototype, 'has');
  const w = await upgraded(Array.from({ length: 40 }, (_, n) => [`B/${n}`, 'Łódź', 'łodz']));
  expect(await found(w, 'lodz', ['B/39'])).toEqual(['B/39']);
  await w.putFile({ path: 'B/new', content: 'new' });
  expect(has.mock.calls.filter(([query]) => query.includes('FROM residue WHERE id'))).toHaveLength(41);
});

import { runInDurableObject } from 'cloudflare:test';
import { expect, test, vi } from 'vitest';
import { Database } from '../../../durable-objects/storage/database.ts';
import { stubOf } from '../../support/faults.ts';
import { env } from '../../support/world.ts';

const SCHEMA = ['CREATE TABLE cells (json TEXT); CREATE TABLE due (at_ms); CREATE TABLE notes (text)'];

const withDatabase = (run: (db: Database, earliest: () => unknown, sql: SqlStorage) => void) => () =>
  runInDurableObject(stubOf(env.SESSION, 'cache', crypto.randomUUID()), (_, { storage }) => {
    const db = new Database(storage, { probe: SCHEMA });
    db.transaction(() => db.create());
    db.run('INSERT INTO due VALUES (5), (7)');
    run(db, () => db.minimum('SELECT min(at_ms) FROM due'), storage.sql);
  });

test(
  'a minimum is not asked for again while only other tables change',
  withDatabase((db, earliest, sql) => {
    earliest();
    db.run("INSERT INTO notes VALUES ('a')");
    const exec = vi.spyOn(sql, 'exec');
    expect(earliest()).toBe(5);
    expect(exec).not.toHaveBeenCalled();
  }),
);

test(
  'a minimum follows every kind of write to its table',
  withDatabase((db, earliest) => {
    const seen = [
      'INSERT INTO due VALUES (3)',
      'UPDATE due SET at_ms = 4 WHERE at_ms = 3',
      'WITH old AS (SELECT 4) DELETE FROM due WHERE at_ms IN old',
      'DELETE FROM due RETURNING at_ms',
    ].map((write) => (earliest(), db.all(write), earliest()));
    expect(seen).toEqual([3, 4, 5, null]);
  }),
);

test(
  'a minimum that was read in a transaction goes with its rollback',
  withDatabase((db, earliest) => {
    const work = () => {
      db.run('INSERT INTO due VALUES (1)');
      throw new Error(`it was ${String(earliest())}`);
    };
    expect(() => db.transaction(work)).toThrow('it was 1');
    expect(earliest()).toBe(5);
  }),
);

test(
  'a row is kept for its own key, found or not, until any table that its query reads changes',
  withDatabase((db, _, sql) => {
    const query = 'SELECT text FROM due JOIN notes WHERE at_ms = ?';
    const read = () => [5, 6].map((key) => db.cached<{ text: string }>(query, key)?.text);
    expect(read()).toEqual([undefined, undefined]);
    db.run("INSERT INTO notes VALUES ('a')");
    expect(read()).toEqual(['a', undefined]);
    db.run('UPDATE due SET at_ms = 6 WHERE at_ms = 5');
    expect(read()).toEqual([undefined, 'a']);
    const exec = vi.spyOn(sql, 'exec');
    expect(read()).toEqual([undefined, 'a']);
    expect(exec).not.toHaveBeenCalled();
  }),
);

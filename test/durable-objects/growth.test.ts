// What grows with a workspace must grow in a straight line. Rows and statements are counted, since times are noisy.
import { runInDurableObject } from 'cloudflare:test';
import { expect, test, vi } from 'vitest';
import { ring, stubOf } from '../support/faults.ts';
import { can, env, turnOf, workspace } from '../support/world.ts';
import { browse, library, shelve, words } from './files/support.ts';

/** The statements, and the rows read and written, of every object while this runs. */
async function costOf(object: DurableObjectStub, act: () => Promise<unknown>) {
  const queries = await runInDurableObject(object, (_, { storage }) =>
    vi.spyOn(Object.getPrototypeOf(storage.sql), 'exec'),
  );
  await act();
  const cursors = queries.mock.results.map(({ value }) => value);
  queries.mockRestore();
  return {
    statements: cursors.length,
    rows: cursors.reduce((sum, each) => sum + each.rowsRead + each.rowsWritten, 0),
  };
}

async function expectLinear(few: number, many: number, cost: (size: number) => ReturnType<typeof costOf>) {
  const [small, large] = [await cost(few), await cost(many)];
  for (const unit of ['statements', 'rows'] as const)
    expect(large[unit] / small[unit], unit).toBeLessThan((1.2 * many) / few);
}

test('forgetting is linear in the files', () =>
  expectLinear(100, 1000, async (files) => {
    const w = await library({ kept: 'tea' });
    await shelve(w.object, files, (n) => [`Old/${n}`, words(30, '')]);
    await ring(w.object);
    return costOf(w.object, async () => {
      await w.forget({ path: 'Old' });
      await ring(w.object);
      expect(await w.forget({ path: 'Old' })).toMatchObject({ complete: true });
    });
  }));

test('a search and a list without roots are linear in the roots', () =>
  expectLinear(100, 1000, async (roots) => {
    const w = await library({ kept: 'tea' });
    await shelve(w.object, roots, (n) => [`R${n}/a`, 'launch']);
    const reader = await w.agent('reader');
    for (let from = 0; from < roots; from += 100)
      await w.grant(
        'reader',
        Array.from({ length: 100 }, (_, n) => browse(`R${from + n}`)),
      );
    const turn = await turnOf(reader);
    return costOf(w.object, async () => {
      expect((await turn.search({ query: 'launch' })).items).toHaveLength(10);
      expect((await turn.listFiles({ limit: 1000 })).items).toHaveLength(roots);
    });
  }));

test('halting a parent is linear in what it spawned', () =>
  expectLinear(10, 100, async (children) => {
    const w = await workspace();
    const turn = await turnOf(await w.agent('parent', can('agents', 'spawn')));
    for (let n = 0; n < children; n++) await turn.createAgent({ id: `child-${n}` });
    return costOf(stubOf(env.AUTHORITY, w.id), () => w.untilComplete('haltAgent', { id: 'parent' }));
  }));

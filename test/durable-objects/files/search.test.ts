import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { MATCHES_AT_ONCE } from '../../../durable-objects/files/search.ts';
import { Database } from '../../../durable-objects/storage/database.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { intercept } from '../../support/faults.ts';
import { can, http, refused, turnOf } from '../../support/world.ts';
import { browse, countCalls, found, library, pathsOf, shelve, store } from './support.ts';

const PLANS = { 'A/plan': 'launch', 'B/plan': 'launch', 'C/plan': 'launch', 'D/plan': 'launch' };

describe('roots', () => {
  it('give agents that reach one, two and three of them one, two and three hits', async () => {
    const w = await library(PLANS);
    for (const roots of [['A'], ['A', 'B'], ['A', 'B', 'C']]) {
      const turn = await turnOf(await w.agent(roots.join(''), ...roots.map(browse)));
      const answer = await turn.search({ query: 'launch' });
      expect(answer.roots).toEqual(roots);
      expect(answer.items.map(({ path }) => path)).toEqual(roots.map((root) => `${root}/plan`));
    }
  });

  it('refuse the whole call, before Files hears of it, if one has no grant', async () => {
    const w = await library(PLANS);
    const turn = await turnOf(await w.agent('analyst', browse('A')));
    const calls = countCalls();
    for (const roots of [['B'], ['A', 'B'], ['B', 'A/plan']]) {
      const { details } = await refused(turn.search({ query: 'launch', roots }), 'no_matching_grant');
      expect(details.required).toEqual({ resource: 'files/B', action: 'search' });
    }
    await refused(turn.search({ query: 'launch', roots: ['/'] }), 'no_matching_grant');
    await refused((await w.agent('outsider')).search({ query: 'launch' }), 'no_matching_grant');
    expect(calls).toHaveBeenCalledTimes(0);
    expect(await found(turn, 'launch', ['A'])).toEqual(['A/plan']);
    expect(calls).toHaveBeenCalledTimes(1);
  });

  it('widen with a new grant at the next turn, and not in this one', async () => {
    const w = await library(PLANS);
    const analyst = await w.agent('analyst', browse('A'));
    const turn = await turnOf(analyst);
    await w.grant('analyst', [browse('B')]);
    expect(await found(turn, 'launch')).toEqual(['A/plan']);
    await refused(turn.search({ query: 'launch', roots: ['B'] }), 'no_matching_grant');
    expect(await found(await turnOf(analyst), 'launch')).toEqual(['A/plan', 'B/plan']);
  });

  it('count once when they repeat or nest', async () => {
    const w = await library({ ...PLANS, 'A-2/plan': 'launch', 'A/x/y': 'other words' });
    const plain = await w.search({ query: 'launch', roots: ['A', 'A-2'] });
    expect(await w.search({ query: 'launch', roots: ['A/x', 'A-2', 'A', '/A/', 'A/plan'] })).toEqual(plain);
    expect(await (await w.agent('all', can('files', 'search'))).search({ query: 'launch' })).toEqual(
      await w.search({ query: 'launch' }),
    );
  });

  it('are one file under an exact capability, unless another grant opens the folder', async () => {
    const w = await library({ A: 'launch', ...PLANS });
    const analyst = await w.agent('analyst', { ...browse('A'), scope: 'exact' });
    expect(await found(analyst, 'launch')).toEqual(['A']);
    expect(await found(analyst, 'launch', ['A'])).toEqual(['A']);
    await refused(analyst.search({ query: 'launch', roots: ['A', 'A/plan'] }), 'no_matching_grant');
    await w.grant('analyst', [browse('A')], { maxUses: 2 });
    expect(await found(analyst, 'launch')).toEqual(['A', 'A/plan']);
    expect(await found(analyst, 'launch', ['A'])).toEqual(['A', 'A/plan']);
    expect(await found(analyst, 'launch', ['A'])).toEqual(['A']);
  });

  it('shrink in mid-turn when an ancestor is narrowed or revoked', async () => {
    const w = await library({ A: 'launch', ...PLANS });
    const [lead, analyst] = [await w.agent('lead'), await w.agent('analyst', browse('C'))];
    const capabilities = [browse('A'), browse('B')];
    const { id } = await w.grant('lead', capabilities, { delegationDepth: 1 });
    await lead.createGrant({ subject: 'analyst', parentId: id, capabilities });
    const turn = await turnOf(analyst);
    expect(await found(turn, 'launch')).toEqual(['A', 'A/plan', 'B/plan', 'C/plan']);

    await w.narrowGrant({ id, capabilities: [{ ...browse('A'), scope: 'exact' }] });
    expect(await found(turn, 'launch')).toEqual(['A', 'C/plan']);
    expect(await found(turn, 'launch', ['A'])).toEqual(['A']);
    await refused(turn.search({ query: 'launch', roots: ['B'] }), 'ancestor_narrowed');

    await w.revokeGrant({ id });
    expect(await found(turn, 'launch')).toEqual(['C/plan']);
    await refused(turn.search({ query: 'launch', roots: ['A'] }), 'ancestor_revoked');
  });

  it('take one use from each grant, however many it opens, and none if the call is refused', async () => {
    const w = await library(PLANS);
    const analyst = await w.agent('analyst');
    const wide = await w.grant('analyst', [browse('A'), browse('B')], { maxUses: 2 });
    const narrow = await w.grant('analyst', [browse('C')], { maxUses: 3 });
    const left = () =>
      Promise.all([wide, narrow].map(async ({ id }) => (await w.getGrant({ id })).remaining.uses));
    const turn = await turnOf(analyst);

    await refused(turn.search({ query: 'launch', roots: ['A', 'C', 'D'] }), 'no_matching_grant');
    expect(await left()).toEqual([2, 3]);
    expect(await found(turn, 'launch', ['A', 'B', 'C'])).toHaveLength(3);
    expect(await found(turn, 'launch')).toHaveLength(3);
    expect(await left()).toEqual([0, 1]);
    await refused(turn.search({ query: 'launch', roots: ['A'] }), 'grant_exhausted');
    expect(await found(turn, 'launch')).toEqual(['C/plan']);
    await refused(turn.search({ query: 'launch' }), 'grant_exhausted');
  });

  it('are never left out because their grant could not be confirmed', async () => {
    const w = await library(PLANS);
    const analyst = await w.agent('analyst', browse('A'));
    await w.grant('analyst', [browse('B')], { maxUses: 5 });
    intercept(Authority, 'confirm', () => undefined);
    await refused(analyst.search({ query: 'launch' }), 'authority_unresolved');
  });

  it('may be more than a search can name, when they come from reach', async () => {
    const w = await library({ 'R0-0/f': 'launch', 'R2-99/f': 'launch', 'R3-0/f': 'launch' });
    const analyst = await w.agent('analyst');
    for (const group of [0, 1, 2])
      await w.grant(
        'analyst',
        Array.from({ length: 100 }, (_, n) => browse(`R${group}-${n}`)),
      );
    expect(await found(analyst, 'launch')).toEqual(['R0-0/f', 'R2-99/f']);
  });
});

it('adding, changing or removing files out of reach never changes an answer by a byte', async () => {
  const words = (most: number) =>
    fc
      .array(fc.constantFrom('red', 'green', 'apple', 'pear', '東京'), { minLength: 1, maxLength: most })
      .map((list) => list.join(' '));
  const inside = fc.constantFrom('Team/Fin', 'Team/Fin/a', 'Team/Fin/b', 'Team/Fin/c/d', 'Memo');
  const outside = fc.constantFrom(
    'Team',
    'Team/Fin-a',
    'Team/Fin0',
    'Team/Finance/a',
    'team/fin/a',
    'Memo/a',
    'B',
  );
  const change = fc.record({ path: outside, to: fc.oneof(words(30), fc.constantFrom(null, undefined)) });
  let hits = 0;

  const property = fc.asyncProperty(
    fc.dictionary(inside, words(12), { minKeys: 3 }),
    fc.array(change, { minLength: 4, maxLength: 8 }),
    words(2),
    async (files, changes, query) => {
      const w = await library(files);
      const { token } = await turnOf(
        await w.agent('analyst', browse('Team/Fin'), { ...browse('Memo'), scope: 'exact' }),
      );
      const ask = async (text: string) =>
        (
          await http('/v1/search', { method: 'POST', token, body: JSON.stringify({ query: text, limit: 3 }) })
        ).text();
      const answers = async () => [await ask(query), await ask(`"${query}"`)];
      const before = await answers();
      hits += JSON.parse(before[0]!).items.length;
      for (const { path, to } of changes) {
        await w.putFile({ path, content: to ?? query });
        if (to === null) await w.deleteFile({ path });
        // The other outside paths have files in reach below them.
        if (to === undefined && path !== 'Team') await w.forget({ path });
        expect(await answers()).toEqual(before);
      }
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 12 });
  expect(hits).toBeGreaterThan(20);
});

describe('ranking', () => {
  it('is BM25 over the searched roots', async () => {
    const w = await library({ 'A/1': 'apple apple pear', 'A/2': 'pear', 'A/3': 'plum fig', 'B/1': 'apple' });
    const [hit] = (await w.search({ query: 'apple', roots: ['A'] })).items;
    // One file of three holds it, twice, and has three terms where the average is two.
    expect(hit!.score).toBeCloseTo(
      (Math.log(1 + 2.5 / 1.5) * 2 * 2.2) / (2 + 1.2 * (0.25 + (0.75 * 3) / 2)),
      5,
    );
  });

  it('prefers repeats of the rarer word, breaks ties by path, and cuts at the limit', async () => {
    const w = await library({
      c: 'rare usual usual',
      b: 'rare usual usual',
      d: 'rare rare usual',
      e: 'usual',
      f: 'usual',
    });
    expect(await pathsOf(w.search({ query: 'usual rare' }))).toEqual(['d', 'b', 'c']);
    expect(await pathsOf(w.search({ query: 'usual rare', limit: 2 }))).toEqual(['d', 'b']);
  });

  it('weighs every match, and holds only a batch of them at a time', async () => {
    const w = await library({ other: 'pear pear' });
    const paths = Array.from({ length: MATCHES_AT_ONCE + 200 }, (_, n) => `f${String(n).padStart(4, '0')}`);
    await shelve(w.object, paths.length, (n) => [paths[(n * 7) % paths.length]!, 'apple pie']);
    const reads = vi.spyOn(Database.prototype, 'all');
    const { items } = await w.search({ query: 'apple', limit: 100 });
    expect(Math.max(...reads.mock.results.map(({ value }) => value?.length ?? 0))).toBe(MATCHES_AT_ONCE);
    reads.mockRestore();
    // The first paths are spread over both batches. All files are as long, and all but one match.
    expect(items.map(({ path }) => path)).toEqual(paths.slice(0, 100));
    expect(items[0]!.score).toBeCloseTo(Math.log(1 + 1.5 / (paths.length + 0.5)), 7);
  });

  it('follows a file as it is replaced and deleted', async () => {
    const w = await library({ f: 'first' });
    await store(w, { f: 'second' });
    expect([await found(w, 'first'), await found(w, 'second')]).toEqual([[], ['f']]);
    await w.deleteFile({ path: 'f' });
    expect(await found(w, 'second')).toEqual([]);
  });
});

describe('text', () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
  const LETTER = 'Menu\r\nThe Café’s crème brûlée: 5 €';

  it('is found, with the same snippet, however it was saved', async () => {
    const saved = {
      utf8: LETTER,
      marked: `\ufeff${LETTER}`,
      decomposed: LETTER.normalize('NFD'),
      utf16le: utf16(LETTER),
      utf16be: utf16(LETTER).swap16(),
    };
    const w = await library({ ...saved, binary: `\x89PNG\0${LETTER}` });
    for (const query of ['menu', 'CAFÉ', 'cafe\u0301', "cafe's", '"menu the"', '“Crème Brulee”']) {
      const { items } = await w.search({ query });
      expect(items.map(({ path }) => path)).toEqual(Object.keys(saved).sort());
      expect(new Set(items.map(({ snippet }) => snippet))).toEqual(
        new Set(['Menu The Café’s crème brûlée: 5 €']),
      );
    }
  });

  it.for([
    ['with a stray byte', Buffer.concat([Buffer.from(LETTER), Buffer.from([0xff])]), 'crème menu'],
    [
      'in Windows-1252',
      Buffer.from(LETTER.replace('’', '\x92').replace('€', '\x80'), 'latin1'),
      '"menu the"',
    ],
  ] as const)(
    '%s is found by its readable words, and its writer is told of the rest',
    async ([, content, query]) => {
      const w = await library({});
      const { warnings } = await w.putFile({ path: 'menu', content: new Uint8Array(content) });
      expect(warnings).toEqual([expect.stringMatching(/^Line 2 is not UTF-8.*Save the file as UTF-8/)]);
      expect((await w.search({ query })).items).toMatchObject([{ path: 'menu' }]);
      expect(await w.putFile({ path: 'menu', content: LETTER })).not.toHaveProperty('warnings');
    },
  );

  it('needs no spaces in Chinese or Japanese', async () => {
    const w = await library({
      zh: '我们明天在北京发布新产品。',
      ja: '東京タワーでAPIキーを更新する',
      kyoto: '京都の東',
    });
    const expected = {
      北京: ['zh'],
      京: ['ja', 'kyoto', 'zh'],
      東京: ['ja'],
      ﾀﾜｰ: ['ja'],
      api: ['ja'],
      '更新　キー': ['ja'],
      京北: [],
    };
    for (const [query, paths] of Object.entries(expected))
      expect([query, await found(w, query)]).toEqual([query, paths]);
  });

  it.each([
    ['UTF-16 Chinese', utf16(`${'漢'.repeat(LIMITS.fileBytes / 2 - 3)}終点`), '終点'],
    [
      'distinct words',
      `${Array.from({ length: 170_000 }, (_, n) => (n + 2e6).toString(36)).join(' ')} finish`,
      'finish',
    ],
  ])('is indexed to the end of the largest file of %s', async (_, content, query) => {
    const w = await library({ f: content });
    expect((await w.search({ query })).items[0]!.snippet).toMatch(new RegExp(`^….*${query}$`));
  });
});

describe('a query', () => {
  const FILES = {
    'A/1': 'red apple, not a pear',
    'A/2': 'apple or red follow-up constructor',
    'B/1': 'red apple',
  };

  it('is words and phrases, and never syntax', async () => {
    const turn = await turnOf(await (await library(FILES)).agent('analyst', browse('A')));
    const both = ['A/1', 'A/2'];
    const expected: [string, string[]][] = [
      ['apple red', both],
      ['"red apple"', ['A/1']],
      ['"apple red"', []],
      ['apple "red', both],
      ['follow-up', ['A/2']],
      ['up-follow', []],
      ['red OR apple', ['A/2']],
      ['red NOT pear', ['A/1']],
      ['NEAR(red apple)', []],
      ['app*', []],
      ['-red ^apple', both],
      ['terms:red', []],
      ['roots : red', []],
      ['constructor', ['A/2']],
      ['red\0', both],
      ['*', []],
      ['""', []],
    ];
    for (const [query, paths] of expected) expect([query, await found(turn, query)]).toEqual([query, paths]);
  });

  it('of any characters is answered from inside the roots', async () => {
    const turn = await turnOf(await (await library(FILES)).agent('analyst', browse('A')));
    const piece = fc.oneof(
      fc.string({ unit: 'binary', maxLength: 2 }),
      fc.constantFrom(...'"\'() *:{}§\ud800', 'red', ' OR '),
    );
    const longest = Array.from({ length: 500 }, (_, n) => String.fromCharCode(0x4e00 + n)).join(' ');
    const queries = fc
      .sample(fc.array(piece, { maxLength: 6 }), { seed: 5, numRuns: 60 })
      .map((list) => `red ${list.join('')}`);
    for (const query of [...queries, longest, '\ufdfa'.repeat(LIMITS.queryChars)])
      expect(['A/1', 'A/2']).toEqual(expect.arrayContaining(await found(turn, query)));
  });
});

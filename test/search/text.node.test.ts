import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { toDocument } from '../../src/search/document.ts';
import { parseQuery } from '../../src/search/query.ts';
import { snippetOf } from '../../src/search/snippet.ts';
import { decodeText, isBinary } from '../../src/search/text.ts';

const termsOf = (text: string) => toDocument(text).terms.trim();
const snippet = (text: string, query: string) =>
  snippetOf(text, toDocument(text).terms, parseQuery(query)[0]!);

describe('terms', () => {
  it.each([
    ['Straße STRASSE STRAẞE', 'strasse strasse strasse'],
    ['ΟΔΟΣ οδός', 'οδος οδος'],
    ['İstanbul ISPARTA ısparta', 'istanbul isparta isparta'],
    ['Việt Nam', 'viet nam'],
    ['МОСКВА', 'москва'],
    ['ﬁnal Ｆｕｌｌ１ ½', 'final full1 1 2'],
    ['co\u00adoperate a\u00a0b c\u200bd', 'cooperate a b c d'],
    ['snake_case user@example.com 3.14', 'snake case user example com 3 14'],
    ['ｶﾞｽ ガス カス', 'ガ ス ガ ス カ ス'],
    ['Rust製のCLI', 'rust 製 の cli'],
    ['서울에서'.normalize('NFD'), '서 울 에 서'],
    ['हिन्दी भाषा', 'हिन्दी भाषा'],
    ['كَتَبَ שָׁלוֹם', 'كتب שלום'],
    ['בית־ספר', 'בית ספר'],
    ['ship🚀it', 'ship 🚀 it'],
  ])('of %s are %s', (text, terms) => {
    expect(termsOf(text)).toBe(terms);
  });

  it('are the same in either Unicode form, and hold nothing that FTS5 or a JSON path would read', () => {
    const property = fc.property(
      fc.string({
        unit: fc.oneof(fc.string({ unit: 'grapheme', maxLength: 1 }), fc.string({ maxLength: 1 })),
      }),
      (text) => {
        expect(termsOf(text.normalize('NFD'))).toBe(termsOf(text.normalize('NFC')));
        expect(termsOf(text)).toMatch(/^[a-z0-9 \u00a8-\u{10ffff}]*$/u);
      },
    );
    fc.assert(property, { seed: 5, numRuns: 500 });
  });

  it('stop at what a row holds, for a file that folds to many times its size', () => {
    expect(Buffer.byteLength(toDocument('\ufdfa '.repeat(100_000)).terms)).toBeLessThanOrEqual(
      2 * 1024 * 1024,
    );
  });
});

it.each([
  ['a b a', [['a'], ['b']]],
  [
    '"a b" c-d',
    [
      ['a', 'b'],
      ['c', 'd'],
    ],
  ],
  [
    '„a b“ “c d”',
    [
      ['a', 'b'],
      ['c', 'd'],
    ],
  ],
  ['"a b', [['a'], ['b']]],
  [
    '東京、大阪',
    [
      ['東', '京'],
      ['大', '阪'],
    ],
  ],
  ['- "" *', []],
])('the query %s has the phrases %j', (query, phrases) => {
  expect(parseQuery(query)).toEqual(phrases);
});

describe('a snippet', () => {
  it('shows the phrase, not an earlier word of it, wherever it stands in a long text', () => {
    for (const before of [0, 30, 680, 681, 682, 683, 684, 5000]) {
      const text = `${'apple '.repeat(before)}Red Apple ${'after '.repeat(100)}`;
      expect(snippet(text, '"red apple"')).toMatch(/^(…(apple )+)?Red Apple( after)+…$/);
    }
  });

  it('finds a phrase after a long stretch without words', () => {
    expect(snippet(`start ${'-'.repeat(20_000)} red apple`, '"red apple"')).toMatch(/- red apple$/);
  });

  it('is one line, with no control character and no half of a character', () => {
    expect(snippet('a\x07\x1b\r\n\tb', 'b')).toBe('a b');
    for (const shift of ['', '.']) {
      const text = `${'𠮷'.repeat(100)}${shift}word${shift}${'𠮷'.repeat(200)}`;
      expect(snippet(text, 'word')).toMatch(/^…𠮷+\.?word\.?𠮷+…$/u);
    }
  });
});

const LONG = `${'We go on with the work. '.repeat(20_000)}Zürich`;

it.each(
  ['café', 'Zürich café', 'name;city\nJosé;São Paulo\n', LONG].map((text) => [text.length, text] as const),
)('a text of %i characters is read the same however it was saved', (_, text) => {
  const wide = () => Buffer.from(`\ufeff${text}`, 'utf16le');
  const saved = [Buffer.from(text), Buffer.from(`\ufeff${text}`), wide(), wide().swap16()];
  expect(saved.map((bytes) => decodeText(bytes) === text)).toEqual([true, true, true, true]);
});

it.each(['', 'BMW in München', '\x1b[31mred\x1b[0m', '<meta charset="windows-1252">é'])(
  '%j is UTF-8 text',
  (text) => {
    expect(decodeText(Buffer.from(text))).toBe(text);
  },
);

it.each([
  ['a NUL', [97, 0, 98]],
  ['control bytes that are not UTF-8', [0xff, 0xd8, 0x01, 97]],
  ['UTF-32', [0xff, 0xfe, 0, 0, 97, 0, 0, 0]],
])('a file with %s is binary', (_, bytes) => {
  expect(isBinary(decodeText(new Uint8Array(bytes)))).toBe(true);
});

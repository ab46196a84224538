import fc from 'fast-check';
import { expect, it } from 'vitest';
import { toDocument, toDocumentInSteps } from '../../src/search/document.ts';
import { parseQuery } from '../../src/search/query.ts';
import { readable } from '../../src/search/readable.ts';
import { snippetOf } from '../../src/search/snippet.ts';

const termsOf = (text: string) => toDocument(text).terms.trim();
const raw = String.raw;

it.each([
  ['Wrocław ŁÓDŹ', 'wroclaw lodz'],
  ['Tromsø Ærø Ǿ', 'tromso aero o'],
  ['Đà Nẵng, Ħamrun, Þórður', 'da nang hamrun thordur'],
  ['cœur Gəncə Ɗan', 'coeur gence dan'],
  ['Hawaiʻi donʼt', 'hawaii don t'],
  ['❤️ ❤ ⚠️Hot ℹ️Info ✔ ‼️', '❤ ❤ ⚠ hot ℹ info ✔ ‼'],
  ['👍🏽 👩‍⚕️', '👍 👩 ⚕'],
  ['🇩🇪🇸🇪', '🇩🇪 🇸🇪'],
  ['1️⃣ #️⃣', '1\u20e3 \u20e3'],
  ['Acme® Tea™ ©️', 'acme tea ©'],
])('the terms of %s are %s', (text, terms) => {
  expect(termsOf(text)).toBe(terms);
});

it.each([
  ['\x1b[1;31merror\x1b[0m: disk', 'error: disk'],
  ['\x1b[01;31m\x1b[Kerr\x1b[m\x1b[Kor', 'error'],
  ['\x1b[38:5:196mred\x9b0m', 'red'],
  ['up\x1b[2Adown\x1b(Bplain', 'up down plain'],
  ['\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07', ' link '],
  [raw`\033[31ma\x1b[0m \e[1mb ^[[32mc #033[33md`, 'a b c d'],
  [raw`{"name":"M\u00fcller \ud83d\ude80"}`, '{"name":"Müller 🚀"}'],
  [raw`name=Mu\u0308ller`, 'name=Müller'],
  [raw`12:00 INFO {"log":"one\nerror\t\u001b[31mred"}`, '12:00 INFO {"log":"one\nerror\tred"}'],
  [raw`["one\ntwo"]`, '["one\ntwo"]'],
  [raw`{"path":"C:\\new\\table"}`, raw`{"path":"C:\new\table"}`],
  [JSON.stringify({ body: JSON.stringify({ text: 'one\ntwo' }) }), '{"body":"{"text":"one\ntwo"}"}'],
])('%j reads as %j', (text, read) => {
  expect(readable(text)).toBe(read);
});

it.each([raw`"C:\new\table",\users`, raw`\textbf{\nabla}`, raw`{"a":1} "C:\new\Users"`, 'a[31m'])(
  '%s holds no escape',
  (text) => {
    expect(readable(text)).toBe(text);
  },
);

it('a text has the same words as a JSON string, whichever characters its writer escapes', () => {
  const unit = fc.oneof(fc.constantFrom(...'ab \n\t"/é東🚀'), fc.constant('ł'));
  const property = fc.property(fc.string({ unit }), (text) => {
    const json = JSON.stringify({ '': text });
    const ascii = json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
    expect([termsOf(json), termsOf(ascii)]).toEqual([termsOf(text), termsOf(text)]);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

it('a snippet shows the text as it reads, however many escapes come before', () => {
  const text = `{"log":"${raw`\u001b[32m\u00e9t\u00e9\u001b[0m\n`.repeat(3000)}Herr M\\u00fcller"}`;
  for (const query of ['muller', 'Müller', raw`M\u00fcller`])
    expect(snippetOf(text, toDocument(text).terms, parseQuery(query)[0]!)).toMatch(
      /^…(été )+Herr Müller"\}$/,
    );
});

it('a long text is indexed in steps, to the same document', async () => {
  const text = 'many words '.repeat(50_000);
  let pauses = 0;
  expect(await toDocumentInSteps(text, () => Promise.resolve(pauses++))).toEqual(toDocument(text));
  expect(pauses).toBe(6);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sharesARun, viewOf } from '../../src/authority/flow-scan.ts';
import { outgoingText, piecesOf, seenText } from '../../src/authority/flow-text.ts';

const copies = (outgoing: unknown, seen: unknown, handles?: Set<string>) =>
  sharesARun(outgoingText(outgoing, handles), [viewOf(seenText(seen).bytes)]);

const RUN = 'abcdefghijklmnop';

function slowlyCopies(outgoing: string[], seen: string[]) {
  const [needles, haystacks] = [outgoing, seen].map((texts) => texts.map((text) => Buffer.from(text)));
  return needles!.some((needle) =>
    [...needle.keys()].some(
      (at) =>
        at + 16 <= needle.length && haystacks!.some((hay) => hay.includes(needle.subarray(at, at + 16))),
    ),
  );
}

test('the scan agrees with comparing every run', () => {
  // Few letters make near misses common.
  const text = fc.string({ unit: fc.constantFrom(...'aaaaaaabé'), maxLength: 70, size: 'max' });
  const texts = fc.array(text, { maxLength: 4 });
  const verdicts = { true: 0, false: 0 };
  fc.assert(
    fc.property(texts, texts, (outgoing, seen) => {
      const expected = slowlyCopies(outgoing, seen);
      verdicts[`${expected}`]++;
      return copies(outgoing, seen) === expected;
    }),
    { seed: 6, numRuns: 1500 },
  );
  expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(200);
});

test('16 bytes are caught and 15 are not, wherever they lie in either text', () => {
  for (let before = 0; before < 20; before++)
    for (let after = 0; after < 10; after++) {
      const seen = '-'.repeat(before) + RUN + '-'.repeat(after);
      const around = (run: string) => '+'.repeat(after) + run + '+'.repeat(before);
      expect([RUN, RUN.slice(1), RUN.slice(0, -1)].map((run) => copies(around(run), seen))).toEqual([
        true,
        false,
        false,
      ]);
    }
});

test('a run is counted in bytes', () => {
  expect(copies('口座番号は四', '振込先の口座番号は四四七一')).toBe(true);
  expect(copies('口座番号は', '振込先の口座番号は四四七一')).toBe(false);
});

test('keys and bytes are scanned as strings are, at any depth', () => {
  expect(copies({ a: [{ [RUN]: 1 }] }, RUN)).toBe(true);
  expect(copies(RUN, { a: [{ [RUN]: 1 }] })).toBe(true);
  expect(copies(new Uint8Array([0xff, ...Buffer.from(RUN)]), RUN)).toBe(true);
});

test('no run crosses from one string to the next', () => {
  const [left, right] = [`${'-'.repeat(10)}abcdefgh`, `ijklmnop${'='.repeat(10)}`];
  for (const halves of [
    [left, right],
    [right, left],
  ])
    expect([copies(RUN, halves), copies(halves, RUN)]).toEqual([false, false]);
});

test('JSON escapes hide nothing, on either side and however often applied', () => {
  const text = 'pay "A"\nto\tC:\\b "now"';
  const unicode = [...text].map((each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`).join('');
  const forms = [
    text,
    unicode,
    JSON.stringify(text),
    JSON.stringify(JSON.stringify({ text })),
    JSON.stringify(unicode),
  ];
  for (const outgoing of forms) for (const seen of forms) expect(copies(outgoing, seen)).toBe(true);
});

test('a handle passes only as the whole of a string', () => {
  expect(copies({ [RUN]: RUN }, RUN, new Set([RUN]))).toBe(false);
  expect(copies(`${RUN}!`, RUN, new Set([RUN]))).toBe(true);
});

test('a run is found across the cuts in a long text', () => {
  for (let at = 0; at < 100; at++) {
    const pieces = piecesOf(seenText('-'.repeat(at) + RUN).bytes, 40);
    expect(sharesARun(outgoingText(RUN), pieces.map(viewOf))).toBe(true);
  }
  for (const before of [16, 15, 8, 1, 0])
    expect(copies(`${'+'.repeat(256 * 1024 - before)}${RUN}+`, RUN)).toBe(true);
});

test('what is kept of a text with escapes has the runs of the text and of its unescaped form, and no others', () => {
  const runsOf = (...texts: Uint8Array[]) =>
    new Set(
      texts.flatMap((bytes) =>
        piecesOf(bytes, 16)
          .filter((run) => !run.includes(0xff))
          .map((run) => Buffer.from(run).toString('hex')),
      ),
    );
  const undo = (text: string) =>
    text.replace(/\\(u[0-9a-fA-F]{4}|["\\/bfnrt])/g, (escape) => JSON.parse(`"${escape}"`));
  const escapes = ['\\', '\\n', '\\u0041', 'u0041', '\\ud83d', '\\ude00', `\\${'u005c'.repeat(7)}u0042`];
  const plain = fc.string({
    unit: fc.constantFrom(...'abcdn"é😀'),
    minLength: 16,
    maxLength: 90,
    size: 'max',
  });
  const parts = fc.array(fc.oneof(plain, fc.constantFrom(...escapes)), { maxLength: 12 });
  fc.assert(
    fc.property(plain, parts, (first, rest) => {
      const text = first + rest.join('');
      const whole = Array.from({ length: 8 }).reduce(undo, text);
      expect(runsOf(seenText(text).bytes)).toEqual(runsOf(Buffer.from(text), Buffer.from(whole)));
    }),
    { seed: 7, numRuns: 300 },
  );
  expect(seenText(`${'a'.repeat(5000)}\\n${'b'.repeat(5000)}`).bytes.length).toBeLessThan(10_100);
  expect(seenText(`${'x'.repeat(62)}\\n`.repeat(100)).bytes.length).toBeLessThan(6400 * 1.6);
});

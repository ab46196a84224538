import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Offer } from '../../src/client/index.ts';
import { reveal, withheldOf } from '../../src/client/review.ts';
import { digestOf } from '../../src/crypto/digest.ts';

function differences(was: Record<string, unknown>, definition: Record<string, unknown>) {
  const tool = { name: 'a', state: 'changed', definition, accepted: { definition: was } };
  return withheldOf({ items: [tool], instructions: null } as unknown as Offer)[0]!.differences;
}

test('a review names what was changed, added and removed, and nothing else', () => {
  expect(
    differences({ name: 'a', x: { y: 1, gone: [1] } }, { name: 'a', x: { y: '1' }, 'x.y': 1, empty: {} }),
  ).toEqual([
    { field: 'x.y', was: '1', now: '"1"' },
    { field: '"x.y"', now: '1' },
    { field: 'empty', now: '{}' },
    { field: 'x.gone', was: '[1]' },
  ]);
});

test('whatever changes a digest shows in the review', () => {
  const key = fc.constantFrom('a', 'b', 'a.b', '', '"a"');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      fc.constantFrom(null, 0, '', '0', [], [0]),
      fc.dictionary(key, tie('value'), { maxKeys: 2 }),
    ),
  }));
  fc.assert(
    fc.property(value, value, (was, now) => {
      expect(differences({ a: was }, { a: now }).length > 0).toBe(digestOf([was]) !== digestOf([now]));
    }),
  );
});

test('characters that only a model would see are spelled out', () => {
  expect(reveal('é\n日\u200b\u202e\u{e0041}\ufe01\u3164\r')).toBe(
    'é\n日\\u{200b}\\u{202e}\\u{e0041}\\u{fe01}\\u{3164}\\u{d}',
  );
});

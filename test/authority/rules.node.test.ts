import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Chain, Link } from '../../src/authority/chain.ts';
import { delegate } from '../../src/authority/delegation.ts';
import { charged, freeMsOf, type Slot, waitMs } from '../../src/authority/quota.ts';
import { deciding, judgeRules, rulesOf } from '../../src/authority/rules.ts';
import { amend, excessOf } from '../../src/authority/terms.ts';
import { argumentLines } from '../../src/client/argument-lines.ts';
import { Constraints, type Terms } from '../../src/contract/capabilities.ts';
import { validate } from '../../src/contract/operation.ts';
import { Rule } from '../../src/contract/rules.ts';
import { SEEDED } from './arbitraries.ts';

const judge = (rule: object, args: any) =>
  judgeRules([{ grantId: 'g', index: 0, rule: Rule.parse(rule) }], {
    arguments: args,
    isReadOnly: false,
  })[0]!;

// prettier-ignore
test.for<[object, unknown[], unknown[]]>([
  [{ oneOf: [{ a: 1, b: [2] }, 0, null] }, [{ b: [2], a: 1 }, -0, null], [{ a: 1 }, { a: 1, b: ['2'] }, '0', false, []]],
  [{ min: 0 }, [0, 1e300], [-1e-9, Infinity, null, '', true, [1]]],
  // The nearest double of the second is below the bound, and its digits are above.
  [{ max: { $integer: '9007199254741001990' } }, [9007199254741000000], [9007199254741002000]],
  [{ maxLength: 2 }, ['😀😀', [[1, 2, 3]]], ['😀😀a', {}, null]],
  [{ under: ['/srv/a/', 'b'] }, ['/srv/a', '/srv/a/..x', '/srv/a/x..', 'b/50%', 'b/c d'],
    ['srv/a', '/b', 'B', 'bc', 'b/..', 'b/../b', 'b/..;/x', 'b/.\t./x', 'b\\c', 'b/\0', 'b/%2E%2e', 'b/a%2fb', 'b/%252e', 'b/．．/x', 'b/‥／x', ['b']]],
  [{ under: ['/'] }, ['/', '/x'], ['', 'x', '/../x']],
  [{ hosts: ['A.test', '*.b.test', 'c.test:8443', '[::1]'] },
    ['HTTP://a.TEST', 'https://a.test:443/?x#y', 'https://a.test/@x', 'https://x.y.b.test', 'http://c.test:8443/é', 'http://[::1]/'],
    ['https://a.test:80', 'https://a.test.', 'https://b.test', 'https://xb.test', 'https://c.test', 'https://a.test@x.test', 'https://a.test\\@x.test',
      'https://a.test/\\x', 'https://a.test.x.test', 'https://x.test/a.test', 'https:a.test', '//a.test', ' https://a.test', 'https://a.test\n', 'https://%61.test', 'https://a.test#@x.test', 'https://a.test?@x.test/', 'ftp://a.test']],
  [{ domains: ['K.test'] }, ["o'neil+x@K.TEST"],
    ['a@sub.k.test', 'a@x.test,b@k.test', 'a@x.test@k.test', 'A <a@k.test>', 'a%x.test@k.test', '"a"@k.test', 'a@k.test\n', 'a@\u212a.test', '@k.test']],
])('%j passes just what it names', ([tests, good, bad]) => {
  const passing = [...good, ...bad].filter((v) => judge({ argument: 'v', ...tests }, { v }).verdict === 'pass');
  expect(passing).toEqual(good);
});

test.for<[string, string, string | null]>([
  ['a/*/b', '{"a": []}', null],
  ['a/*/b', '{"a": [{"b": 1}, {}, {"b": 2}]}', 'a/2/b'],
  ['a/*/b', '{"a": {"0": {"b": 1}}}', 'a'],
  ['a/b', '{"a": null}', 'a'],
  ['a/b', '{"A": {"b": 2}}', 'A'],
  ['size', '{"size": 1, "ſize": 2}', 'ſize'],
  ['kind', '{"\u212aind": 2}', '\u212aind'],
  ['strasse', '{"STRAẞE": 2}', 'STRAẞE'],
  ['__proto__', '{"__proto__": 2}', '__proto__'],
  ['id', '{"İd": 2}', 'İd'],
  ['a', '{"__proto__": {"a": 2}}', '__proto__'],
  ['constructor', '{}', null],
  ['a~1b', '{"a/b": 2}', 'a~1b'],
])('an optional %s in %s offends at %s', ([argument, json, offending]) => {
  expect(judge({ argument, max: 1, optional: true }, JSON.parse(json)).offending).toBe(offending);
});

test('arguments with too many items are refused, and not judged in part', () => {
  expect(() => judge({ argument: 'a/*', max: 1 }, { a: Array(1_000_001).fill(0) })).toThrow(/too many items/);
});

test.for<[object, string]>([
  [{ argument: 'a' }, 'argument'],
  [{ max: 1 }, 'argument'],
  [{ argument: '/a', max: 1 }, 'argument'],
  [{ argument: 'a', max: '1' }, 'max'],
  [{ argument: 'a', min: 2, max: 1 }, 'min'],
  [{ argument: 'a', max: { $integer: 'x' } }, 'max'],
  [{ argument: 'a', oneOf: [{ $integer: 1 }] }, 'oneOf.0'],
  [{ argument: 'a', under: ['a/*'] }, 'under.0'],
  [{ argument: 'a', hosts: ['https://a.test'] }, 'hosts.0'],
  [{ argument: 'a', domains: ['@a.test'] }, 'domains.0'],
  [{ argument: 'a', readOnly: true }, 'readOnly'],
  [{ on: 'files/a' }, 'on'],
  [{ waitSeconds: 5 }, 'waitSeconds'],
])('%j is refused by its place and its field %s', ([rule, field]) => {
  const result: any = validate(Constraints, { rules: [{}, rule] });
  expect(result.error.details.fields[0].field).toContain(`rules.1.${field}`);
});

const TOOLS = ['tools/a/x', 'tools/a/xy', 'tools/b/x'];
const rules = fc.array(
  fc
    .tuple(
      fc.constantFrom({}, ...['tools/a', ...TOOLS].map((on) => ({ on }))),
      fc.constantFrom<object>(
        {},
        { readOnly: true },
        { argument: 'n', max: 1 },
        { argument: 'n', min: 1, optional: true },
      ),
      fc.constantFrom('deny', 'ask', 'log'),
    )
    .map(([on, tests, otherwise]) => ({ ...on, ...tests, otherwise })),
  { maxLength: 3 },
);
const quota = fc.option(fc.record({ uses: fc.nat(3), seconds: fc.constantFrom(60, 3600) }), {
  nil: undefined,
});
const policy = fc.record({ rules, quota }).map((each) => Constraints.parse(JSON.parse(JSON.stringify(each))));
const CALLS = TOOLS.flatMap((tool) =>
  [{}, { n: 0 }, { n: 1 }, { n: 2 }].flatMap((args) =>
    [true, false].map((isReadOnly) => ({ tool, arguments: args, isReadOnly })),
  ),
);

const termsOf = (constraints: Constraints, delegationDepth = 0): Terms => ({
  capabilities: [{ resource: 'tools', actions: ['call'], scope: 'descendants' }],
  constraints: { ...constraints, delegationDepth },
});
const link = (terms: Terms): Link => ({
  ...{ id: 'g', subject: 'a', terms, issued: terms, ceiling: null },
  ...{ revoked: false, suspended: false, usesSpent: 0, budgetSpent: 0 },
});

function expectNoLooser(chain: Chain, than: Chain) {
  const strictness = (links: Chain, call: (typeof CALLS)[number]) =>
    [undefined, 'ask', 'deny'].indexOf(deciding(judgeRules(rulesOf(links, call.tool), call))?.verdict);
  expect(CALLS.filter((call) => strictness(chain, call) < strictness(than, call))).toEqual([]);
}

test('a child never allows what its parent refuses, and is as strict as its own rules', () => {
  let issued = 0;
  fc.assert(
    fc.property(policy, policy, (above, below) => {
      const parent = link(termsOf(above, 1));
      const child = delegate([parent], termsOf(below), 0);
      if (!child.ok) return void expect(below.quota!.uses).toBeGreaterThan(above.quota!.uses!);
      issued++;
      expectNoLooser([parent, link(child.value)], [parent]);
      expectNoLooser([parent, link(child.value)], [link(termsOf(below))]);
    }),
    SEEDED,
  );
  expect(issued).toBeGreaterThan(20);
});

test('narrowing never widens, and doing it twice is doing it once', () => {
  fc.assert(
    fc.property(policy, policy, (before, changes) => {
      const after = amend(before, changes);
      const isLooser =
        before.quota &&
        (after.quota!.seconds !== before.quota.seconds || after.quota!.uses! > before.quota.uses!);
      expect(excessOf(termsOf(after), termsOf(before))).toBe(isLooser ? 'quota' : undefined);
      expectNoLooser([link(termsOf(after))], [link(termsOf(before))]);
      expectNoLooser([link(termsOf(after))], [link(termsOf(changes))]);
      expect(amend(after, changes)).toEqual(after);
    }),
    SEEDED,
  );
});

test('no window holds more than its amount, nothing is freed much too late, and the slots stay few', () => {
  const attempts = fc.array(fc.tuple(fc.nat(40), fc.integer({ min: 1, max: 3 })), {
    minLength: 100,
    maxLength: 200,
  });
  fc.assert(
    fc.property(
      fc.constantFrom(1, 7, 61, 3600),
      fc.constantFrom(3, 20, 500),
      attempts,
      (seconds, amount, steps) => {
        const [limit, windowMs, taken] = [{ uses: amount, seconds }, seconds * 1000, [] as number[]];
        let [slots, nowMs] = [[] as Slot[], 0];
        const within = (spanMs: number) => taken.filter((atMs) => nowMs - atMs <= spanMs).length;
        for (const [thousandths, uses] of steps) {
          nowMs += thousandths * seconds;
          const wait = waitMs(limit, slots, { uses, cost: 0 }, nowMs);
          if (wait > 0) {
            if (within(windowMs + Math.max(1000, windowMs / 60)) + uses <= amount)
              throw new Error('refused with room left');
            const [before, at] = [-1, 0].map((early) =>
              waitMs(limit, slots, { uses, cost: 0 }, nowMs + wait + early),
            );
            if (before !== 1 || at !== 0) throw new Error('the wait is not exact');
            continue;
          }
          slots = charged(slots, { freeMs: freeMsOf(limit, nowMs), uses, cost: 0 }, nowMs);
          taken.push(...Array(uses).fill(nowMs));
          if (within(windowMs - 1) > amount || slots.length > 62) throw new Error('the window overflows');
        }
      },
    ),
    { ...SEEDED, numRuns: 30 },
  );
});

test('an approver is shown every value as it will be sent, with nothing invisible', () => {
  const argumentsText = '{"id":12345678901234567891,"a b":["x\\":\u202e",{}],"c":{"d":null}}';
  const lines = argumentLines({ argumentsText, offending: ['a b/0', 'c/e'] } as any)!;
  expect(
    lines.map(({ depth, text, isOffending }) => `${isOffending ? '>' : ''}${' '.repeat(depth)}${text}`),
  ).toEqual([
    'id: 12345678901234567891',
    '"a b":',
    '> [0]: "x\\":\\u{202e}"',
    ' [1]: {}',
    'c:',
    '> e is missing',
    ' d: null',
  ]);
});

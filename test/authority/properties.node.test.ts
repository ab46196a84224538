import fc from 'fast-check';
import { expect, test } from 'vitest';
import { contains, covers, intersect } from '../../src/authority/capabilities.ts';
import { type Chain, chainReach, judgeChain, type Link } from '../../src/authority/chain.ts';
import { delegate } from '../../src/authority/delegation.ts';
import { authorize, indexSnapshot } from '../../src/authority/snapshot.ts';
import { excessOf, tighten } from '../../src/authority/terms.ts';
import type { Terms } from '../../src/contract/capabilities.ts';
import * as some from './arbitraries.ts';
import { EVERY_ASK, EVERY_NEED, naivelyAllows, naivelyCovers, SEEDED } from './arbitraries.ts';

const ONE_USE = { uses: 1, cost: 0 };

const link = (id: string, terms: Terms): Link => ({
  id,
  subject: id,
  terms,
  issued: terms,
  revoked: false,
  suspended: false,
  ceiling: null,
  usesSpent: 0,
  budgetSpent: 0,
});

const withDepth = (terms: Terms, delegationDepth: number): Terms => ({
  ...terms,
  constraints: { ...terms.constraints, delegationDepth },
});

test('containment is exactly "covers no more"', () => {
  fc.assert(
    fc.property(some.capabilities, some.capabilities, (outer, inner) => {
      const coversNoMore = EVERY_NEED.every(
        (need) => !naivelyCovers(inner, need) || naivelyCovers(outer, need),
      );
      expect(contains(outer, inner)).toBe(coversNoMore);
    }),
    SEEDED,
  );
});

test('an intersection covers exactly what both sides do', () => {
  fc.assert(
    fc.property(some.capabilities, some.capabilities, (a, b) => {
      const both = intersect(a, b);
      expect(EVERY_NEED.filter((need) => covers(both, need))).toEqual(
        EVERY_NEED.filter((need) => naivelyCovers(a, need) && naivelyCovers(b, need)),
      );
    }),
    SEEDED,
  );
});

test('terms with no excess allow nothing that the outer ones do not', () => {
  let fitted = 0;
  fc.assert(
    fc.property(some.terms, some.terms, (inner, outer) => {
      if (excessOf(inner, outer)) return;
      fitted++;
      expect(EVERY_ASK.filter((ask) => naivelyAllows(inner, ask) && !naivelyAllows(outer, ask))).toEqual([]);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
  expect(fitted).toBeGreaterThan(100);
});

test('the indexed authorizer agrees with a scan: plain grants first, then the oldest', () => {
  const grant = fc.record({
    terms: some.terms,
    plain: fc.boolean(),
    revoked: fc.constantFrom(false, false, true),
    era: fc.constantFrom(0, 1),
  });
  fc.assert(
    fc.property(fc.array(grant, { maxLength: 8 }), some.capabilities, (unnamed, ceiling) => {
      const grants = unnamed.map((each, index) => ({ ...each, id: `g${index}` }));
      const snapshot = indexSnapshot({ grants, ceilings: { 0: ceiling, 1: null } });
      const scanned = EVERY_ASK.map((ask) => {
        const covering = grants.filter(
          (each) =>
            !each.revoked &&
            naivelyAllows(each.terms, ask) &&
            (each.era === 1 || naivelyCovers(ceiling, ask.need)),
        );
        const plain = covering.find((each) => each.plain);
        return plain ? `allowed ${plain.id}` : covering.map(({ id }) => id).join();
      });
      const indexed = EVERY_ASK.map((ask) => {
        const verdict = authorize(snapshot, ask);
        return verdict.kind === 'allowed'
          ? `allowed ${verdict.grantId}`
          : verdict.kind === 'confirm'
            ? verdict.grantIds.join()
            : '';
      });
      expect(indexed).toEqual(scanned);
    }),
    { ...SEEDED, numRuns: 150 },
  );
});

/** A chain made by real delegations, then narrowed at random links. Half the children are cut to fit, so chains get long. */
const chains = fc
  .tuple(
    some.capabilities,
    fc.array(fc.tuple(some.terms, fc.boolean()), { minLength: 2, maxLength: 6 }),
    fc.array(fc.tuple(fc.nat(6), some.terms), { maxLength: 2 }),
  )
  .map(([capabilities, wishes, narrowings]) => {
    const chain: [Link, ...Link[]] = [link('root', withDepth({ capabilities, constraints: {} }, 8))];
    for (const [wish, cutToFit] of wishes) {
      const wanted = cutToFit
        ? { capabilities: intersect(wish.capabilities, chain.at(-1)!.terms.capabilities), constraints: {} }
        : wish;
      const child = delegate(chain, withDepth(wanted, 8 - chain.length), 0);
      if (child.ok) chain.push(link(`link${chain.length}`, child.value));
    }
    const issued: Chain = structuredClone(chain);
    for (const [position, { capabilities, constraints }] of narrowings) {
      const target = chain[position % chain.length]!;
      target.terms = {
        capabilities: intersect(target.terms.capabilities, capabilities),
        constraints: tighten(target.terms.constraints, constraints),
      };
    }
    return { issued, narrowed: chain as Chain };
  });

test('a delegated grant is issued inside every ancestor', () => {
  let links = 0;
  fc.assert(
    fc.property(chains, ({ issued }) => {
      links += issued.length - 1;
      const allowed = EVERY_ASK.filter((ask) => naivelyAllows(issued.at(-1)!.terms, ask));
      expect(allowed.filter((ask) => !issued.every((each) => naivelyAllows(each.terms, ask)))).toEqual([]);
    }),
    SEEDED,
  );
  expect(links).toBeGreaterThan(SEEDED.numRuns);
});

test('a chain allows exactly what every link allows as it stands, and its reach says the same', () => {
  fc.assert(
    fc.property(chains, ({ narrowed }) => {
      const byEveryLink = EVERY_ASK.map((ask) =>
        narrowed.every((each) => naivelyAllows(each.terms, ask) && each.terms.constraints.maxUses !== 0),
      );
      expect(EVERY_ASK.map((ask) => !judgeChain(narrowed, ask, ONE_USE))).toEqual(byEveryLink);
      expect(EVERY_ASK.map((ask) => covers(chainReach(narrowed, ask), ask.need))).toEqual(byEveryLink);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

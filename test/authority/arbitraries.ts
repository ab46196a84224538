// A small universe of resources and constraints, so that random grants and requests meet often.
import fc from 'fast-check';
import type { Capability, Constraints, Need, Terms } from '../../src/contract/capabilities.ts';

export const SEEDED = { seed: 20261225, numRuns: 400 };

const RESOURCES = ['files', 'files/a', 'files/ab', 'files/a/b', 'files/a/b/c', 'files/b'];
const ACTIONS = ['read', 'write', 'list'] as const;
const PURPOSES = ['review', 'research'];
const TIMES_MS = [1000, 2000, 3000];

const time = fc.constantFrom(...TIMES_MS).map((ms) => new Date(ms).toISOString());

export const capability: fc.Arbitrary<Capability> = fc.record({
  resource: fc.constantFrom(...RESOURCES),
  actions: fc.oneof(fc.subarray([...ACTIONS], { minLength: 1 }), fc.constant<['*']>(['*'])),
  scope: fc.constantFrom('descendants', 'descendants', 'exact'),
});

export const capabilities = fc.array(capability, { minLength: 1, maxLength: 3 });

const sometimes = <T>(value: fc.Arbitrary<T>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });

export const constraints: fc.Arbitrary<Constraints> = fc
  .record({
    purposes: sometimes(fc.subarray(PURPOSES, { minLength: 1 }).map((purposes) => purposes.sort())),
    notBefore: sometimes(time),
    expiresAt: sometimes(time),
    maxUses: sometimes(fc.integer({ min: 0, max: 3 })),
  })
  .map((all) => JSON.parse(JSON.stringify(all)));

export const terms: fc.Arbitrary<Terms> = fc.record({ capabilities, constraints });

/** Includes a path below every resource, and an action that only "*" gives. */
export const EVERY_NEED: Need[] = [...RESOURCES, ...RESOURCES.map((resource) => `${resource}/other`)].flatMap(
  (resource) => [...ACTIONS, 'delete' as const].map((action) => ({ resource, action })),
);

export const EVERY_ASK = EVERY_NEED.flatMap((need) =>
  PURPOSES.flatMap((purpose) => [500, 1000, 2000, 3000].map((nowMs) => ({ need, purpose, nowMs }))),
);

/** The definition of covering, written the slow and obvious way. */
export const naivelyCovers = (all: readonly Capability[], { resource, action }: Need) =>
  all.some((one) => {
    const [have, want] = [one.resource.split('/'), resource.split('/')];
    const isBelow = have.every((segment, index) => segment === want[index]);
    return (
      isBelow &&
      (one.scope === 'descendants' || have.length === want.length) &&
      one.actions.some((each) => each === '*' || each === action)
    );
  });

export const naivelyAllows = (
  { capabilities, constraints }: Terms,
  { need, purpose, nowMs }: (typeof EVERY_ASK)[number],
) =>
  naivelyCovers(capabilities, need) &&
  (constraints.purposes ?? [purpose]).includes(purpose) &&
  nowMs >= new Date(constraints.notBefore ?? 0).getTime() &&
  nowMs < new Date(constraints.expiresAt ?? 1e12).getTime();

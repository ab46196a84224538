import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { check, INVARIANTS, RUN_ENDS } from './checker/check.mjs';
import { FORGERIES } from './forgeries/index.ts';
import { NoOpening } from './forgeries/openings.ts';
import { failureOf, Totals } from './report.mjs';
import { bundle, startSimulator } from './simulator.mjs';

const SEEDS = [1, 2, 3];
const MOST_SEEDS = 20;

// A seed takes seconds of CPU, and far longer on a busy machine.
vi.setConfig({ testTimeout: 900_000, hookTimeout: 900_000 });

let contents;
let histories;

async function historiesOf(seeds) {
  const simulator = startSimulator(contents);
  try {
    const found = [];
    for (const seed of seeds) found.push(await simulator.run(seed));
    return found;
  } finally {
    await simulator.stop();
  }
}

beforeAll(async () => {
  contents = await bundle();
  histories = await historiesOf(SEEDS);
});

describe('the real objects under faults', () => {
  it.each(SEEDS)('keep every invariant with seed %i', (seed) => {
    const violations = check(histories[SEEDS.indexOf(seed)]);
    if (violations.length > 0) expect.fail(failureOf(seed, violations));
  });

  it('meet faults, overlapping calls and every way for a message to end', () => {
    const totals = new Totals();
    for (const history of histories) totals.add(history);
    expect(Object.keys(totals.faults)).toEqual(
      expect.arrayContaining([
        'drop',
        'repeat',
        'delay',
        'lostAnswer',
        'abort',
        'lateAlarm',
        'repeatedAlarm',
      ]),
    );
    expect(totals.overlapping).toBeGreaterThan(totals.operations / 2);
    expect(Object.keys(totals.finalStates).sort()).toEqual(['failed', 'revoked', 'runtime_acked']);
    // Three seeds stop only a few calls in flight, and which take-backs do so changes with every change to the product.
    const stoppedBy = Object.keys(totals.departed).filter((code) => !code.endsWith('unavailable'));
    expect(stoppedBy.length).toBeGreaterThanOrEqual(2);
    expect(Object.keys(totals.refusals)).toEqual(expect.arrayContaining(['run_stopped', 'message_recalled']));
  });

  it('are sent nothing invalid, but for an expiry that passed on the way', () => {
    const errors = histories.flatMap(({ calls }) => calls.flatMap(({ body }) => body.error ?? []));
    const invalid = errors.filter(({ code }) => code === 'invalid_request');
    expect(invalid.filter(({ message }) => !message.endsWith('must be in the future'))).toEqual([]);
  });

  it('do exactly the same again when a seed is run by itself', async () => {
    const [again] = await historiesOf(SEEDS.slice(-1));
    expect(again).toEqual(histories[SEEDS.length - 1]);
  });
});

/** The first history that gives the forgery an opening, doctored. Any change can reshuffle them, so more may be run. */
async function forged(forge) {
  for (let index = 0; index < MOST_SEEDS; index++) {
    if (index === histories.length) histories.push(...(await historiesOf([index + 1])));
    const copy = structuredClone(histories[index]);
    try {
      forge(copy);
      return copy;
    } catch (thrown) {
      if (!(thrown instanceof NoOpening)) throw thrown;
    }
  }
  throw new Error('the generator no longer does what this forgery needs');
}

describe('the checker', () => {
  describe.each([RUN_ENDS, ...Object.keys(INVARIANTS)])('denies that %s', (invariant) => {
    it.each(Object.entries(FORGERIES[invariant]))('given %s', async (_, forge) => {
      expect(check(await forged(forge), [invariant])).not.toEqual([]);
    });
  });

  it('imports nothing but itself and Node', () => {
    const folder = new URL('checker/', import.meta.url);
    const sources = readdirSync(folder).map((name) => readFileSync(new URL(name, folder), 'utf8'));
    const imports = sources.join('\n').match(/(?<=from ')[^']+/g);
    expect(imports.filter((path) => !/^(node:\w+|\.\/[\w-]+\.mjs)$/.test(path))).toEqual([]);
  });

  it('names the seed and the command that replays it', () => {
    const report = failureOf(7, [{ invariant: RUN_ENDS, evidence: 'still busy' }]);
    expect(report).toContain('npm run simulate -- --seed 7');
  });
});

// Shows that the simulation can fail: it removes one guard at a time from the bundle, and runs seeds until one notices.
import { program } from 'commander';
import { standingIn, withoutGuard } from '../guards/markers.mjs';
import { SABOTAGES } from '../guards/sabotages.mjs';
import { check } from './checker/check.mjs';
import { bundle, startSimulator } from './simulator.mjs';

const MOST_SEEDS = 30;

const GUARDS = Object.fromEntries(SABOTAGES.map((guard) => [guard.name, guard]));

async function firstToNotice(guard) {
  const simulator = startSimulator(await bundle([standingIn(withoutGuard(guard))]));
  try {
    for (let seed = 1; seed <= MOST_SEEDS; seed++) {
      const violation = check(await simulator.run(seed)).find(({ invariant }) =>
        guard.breaks.test(invariant),
      );
      if (violation) return `seed ${seed} denies that ${violation.invariant}\n  ${violation.evidence}`;
    }
    return undefined;
  } finally {
    await simulator.stop();
  }
}

const { args } = program.argument('[guards...]', Object.keys(GUARDS).join(', ')).parse();
for (const name of args.length > 0 ? args : Object.keys(GUARDS)) {
  if (!Object.hasOwn(GUARDS, name)) program.error(`There is no guard ${name}. --help lists them.`);
  const verdict = await firstToNotice(GUARDS[name]);
  console.log(`Without ${name}: ${verdict ?? `NOT NOTICED in ${MOST_SEEDS} seeds`}`);
  if (!verdict) process.exitCode = 1;
}

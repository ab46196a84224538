import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { InvalidArgumentError, program } from 'commander';
import { check } from './checker/check.mjs';
import { failureOf, Totals } from './report.mjs';
import { bundle, OPERATIONS_PER_SEED, startSimulator } from './simulator.mjs';

/** The runtime is started afresh this often, which frees whatever finished runs have left in memory. */
const SEEDS_PER_RUNTIME = 100;
const SEEDS_PER_PROGRESS_LINE = 25;

function whole(text) {
  if (!/^[1-9]\d{0,8}$/.test(text))
    throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
  return Number(text);
}

const options = program
  .name('npm run simulate --')
  .description('Runs the real objects under injected faults, and checks each history.')
  .option('--operations <count>', 'stop once this many have run', whole, 1_000_000)
  .option('--minutes <count>', 'stop after this long, even if fewer have run', whole)
  .option('--from <seed>', 'the first seed', whole, 1)
  .option('--seed <seed>', 'run only this seed', whole)
  .option('--length <count>', 'operations for each seed', whole, OPERATIONS_PER_SEED)
  .option('--jobs <count>', 'how many seeds run side by side', whole, availableParallelism())
  .option('--history <file>', "write the last seed's history here, as JSON")
  .parse()
  .opts();

const startedMs = Date.now();
const elapsedSeconds = () => Math.round((Date.now() - startedMs) / 1000);
const totals = new Totals();
const failed = [];
const first = options.seed ?? options.from;
let nextSeed = first;
const isOver = () =>
  options.seed
    ? nextSeed > first
    : totals.operations >= options.operations || elapsedSeconds() >= options.minutes * 60;

async function runSeed(simulator, seed) {
  const history = await simulator.run(seed, options.length);
  if (options.history) writeFileSync(options.history, JSON.stringify(history, null, 1));
  totals.add(history);
  const violations = check(history);
  if (violations.length > 0) {
    failed.push(seed);
    console.error(failureOf(seed, violations, options.length));
  }
  if (totals.seeds % SEEDS_PER_PROGRESS_LINE === 0)
    console.log(`${totals.operations} operations, ${failed.length} failed seeds, ${elapsedSeconds()} s`);
}

async function job(contents) {
  while (!isOver()) {
    const simulator = startSimulator(contents);
    try {
      for (let run = 0; run < SEEDS_PER_RUNTIME && !isOver(); run++) await runSeed(simulator, nextSeed++);
    } finally {
      await simulator.stop();
    }
  }
}

const contents = await bundle();
await Promise.all(Array.from({ length: options.jobs }, () => job(contents)));

console.log(`\n${totals}\nseconds: ${elapsedSeconds()}\n`);
console.log(failed.length > 0 ? `Failed seeds: ${failed.join(', ')}` : 'Every invariant held.');
process.exitCode = failed.length > 0 ? 1 : 0;

// npm run bench -- [--rounds N] [--seconds N] [--against WORKER.js] [--cpu] [name ...]
import { execFileSync, spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';

execFileSync(process.execPath, ['scripts/build.mjs'], { stdio: 'inherit' });

const { throughput, steps, keys, batches, socket, scale, revoke } = await import('./sends.mjs');
const { compare } = await import('./compare.mjs');
const { start } = await import('./start.mjs');
const { stop } = await import('./runs.mjs');
const { authorizer } = await import('./authorizer.mjs');
const { rules } = await import('./rules.mjs');
const { gateway, proxies, lists, flights } = await import('./gateway.mjs');
const { footprint } = await import('./footprint.mjs');
const { neighbours } = await import('./neighbours.mjs');
const { growth } = await import('./growth.mjs');
/** These print tables of their own. */
const script = (name) => () => {
  console.log();
  spawnSync(process.execPath, [`test/bench/${name}.mjs`], { stdio: 'inherit' });
};
const BENCHMARKS = {
  ...{ throughput, steps, keys, batches, socket, authorizer, rules, scale, revoke, stop, compare, start },
  ...{ gateway, proxies, lists, flights, footprint, neighbours, growth },
  search: script('search'),
  flow: script('flow-scan'),
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '2' },
    against: { type: 'string' },
    cpu: { type: 'boolean' },
  },
});
const unknown = positionals.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown)
  throw new Error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(', ')}.`);

function verdictOf(figure, { least = -Infinity, most = Infinity }) {
  const target = most === Infinity ? `at least ${least}` : `at most ${most}`;
  return `${target}: ${figure >= least && figure <= most ? 'met' : 'MISSED'}`;
}

/** A peer's figure has no target. */
function report(what, figure, target, detail) {
  console.log(
    `| ${what} | ${Number(figure.toPrecision(3))} | ${target ? verdictOf(figure, target) : ''} | ${detail} |`,
  );
}

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, median of ${values.rounds} rounds\n`,
);
console.log('| What | Figure | Target | Behind it |\n|---|---|---|---|');
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  await BENCHMARKS[name]({
    rounds: Number(values.rounds),
    seconds: Number(values.seconds),
    against: values.against,
    cpu: values.cpu,
    report,
  });
}

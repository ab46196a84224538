// Shows that the simulation can fail: it removes one guard at a time from the bundle, and runs seeds until one notices.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { program } from 'commander';
import { check } from './checker/check.mjs';
import { bundle, startSimulator } from './simulator.mjs';

const MOST_SEEDS = 30;

/** Each is a file, the text of a guard in it, and what takes its place. */
const GUARDS = {
  'lease-at-send': ['durable-objects/session/accept.ts', /tx\.requireLive\(\);(?=\s*requireRoom)/, ''],
  'lease-at-reply': ['durable-objects/session/reply.ts', 'tx.requireLive();', ''],
  'move-ends-sessions': ['src/transport/lease.ts', 'route.epoch > lease.route.epoch', 'false'],
  'complete-waits': [
    'durable-objects/directory/directory.ts',
    'this.#sessions.unconfirmed(scope).length === 0',
    'true',
  ],
  'charter-order': ['src/transport/lease.ts', 'charter.revision <= lease.revision', 'false'],
  'held-mail': ['src/transport/lease.ts', '&& !lease.held', ''],
  'ancestor-walk': ['src/authority/chain.ts', 'chain.slice(0, -1).entries()', '[]'],
  'shared-allowance': [
    'durable-objects/authority/decisions.ts',
    /amount > 0 &&/,
    'amount > 0 && link.id === grantId &&',
  ],
  'unknown-stays-charged': [
    'src/kernel/authorize.ts',
    "asFailure(thrown).error.kind !== 'unavailable'",
    'true',
  ],
  'lineage-proof': ['src/kernel/lineage.ts', 'caller.captured || caller.inherits', 'false'],
  'flow-scan': ['src/kernel/authorize.ts', 'flowHolders.length > 0', 'false'],
};

function without([file, guard, replacement]) {
  const path = fileURLToPath(new URL(`../../${file}`, import.meta.url));
  const source = readFileSync(path, 'utf8');
  const contents = source.replace(guard, replacement);
  if (contents === source) throw new Error(`${file} no longer has ${guard}`);
  const load = (args) => (args.path === path ? { contents, loader: 'ts' } : undefined);
  return { name: 'without a guard', setup: (build) => build.onLoad({ filter: /\.ts$/ }, load) };
}

async function firstToNotice(guard) {
  const simulator = startSimulator(await bundle([without(guard)]));
  try {
    for (let seed = 1; seed <= MOST_SEEDS; seed++) {
      const [violation] = check(await simulator.run(seed));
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

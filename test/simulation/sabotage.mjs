// Shows that the simulation can fail: it removes one guard at a time from the bundle, and runs seeds until one notices.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { program } from 'commander';
import { check } from './checker/check.mjs';
import { bundle, startSimulator } from './simulator.mjs';

const MOST_SEEDS = 30;

const ROUTE = /after its ending completed|an ending counts exactly/;

/** Each is a file, the text of a guard in it, what takes its place, and the invariant that should then break. */
// prettier-ignore
const GUARDS = {
  'lease-at-send': ['durable-objects/session/accept.ts', /tx\.requireLive\(\);(?=\s*requireRoom)/, '', ROUTE],
  'lease-at-reply': ['durable-objects/session/reply.ts', 'tx.requireLive();', '', ROUTE],
  'move-ends-sessions': ['src/transport/lease.ts', 'route.epoch > lease.route.epoch', 'false', ROUTE],
  'complete-waits': ['durable-objects/directory/directory.ts', /this.#sessions.unconfirmed\(scope\).length === 0/, 'true', ROUTE],
  'held-mail': ['src/transport/lease.ts', '&& !lease.held', '', /suspended agent is held/],
  'ancestor-walk': ['src/authority/chain.ts', 'chain.slice(0, -1).entries()', '[]', /dead chain/],
  'shared-allowance': ['durable-objects/authority/decisions.ts', 'amount > 0 &&', '$& link.id === grantId &&', /overspent/],
  'lineage-proof': ['src/kernel/lineage.ts', 'caller.captured || caller.ancestry.length > 0', 'false', /erased lineage/],
  'flow-scan': ['src/kernel/authorize.ts', 'flowHolders.length > 0', 'false', /flow ceiling/],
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
      const violation = check(await simulator.run(seed)).find(({ invariant }) =>
        guard.at(-1).test(invariant),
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

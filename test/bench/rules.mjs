// Judging one call's arguments in Node, beside the floor's latency.
import { interleave } from './load.mjs';
import { bundle, startFloor } from './rig.mjs';
import { peerRun } from './sends.mjs';
import { microsecondsOf } from './timing.mjs';

const KINDS = [
  [{ max: 100 }, 42],
  [{ oneOf: ['EUR', 'USD', 'GBP'] }, 'GBP'],
  [{ maxLength: 200 }, 'a note that a customer wrote about an order, '.repeat(2)],
  [{ under: ['docs/public'] }, 'docs/public/guides/first-steps.md'],
  [{ hosts: ['example.com', '*.example.org'] }, 'https://www.example.org/a/b?c=d'],
  [{ domains: ['example.com'] }, 'orders@example.com'],
];

export async function rules({ seconds, rounds, report }) {
  const source = await bundle('../../src/authority/rules.ts');
  const { judgeRules } = await import(
    `data:text/javascript;base64,${Buffer.from(source).toString('base64')}`
  );
  const fields = Array.from({ length: 100 }, (_, n) => [`field${n}`, ...KINDS[n % KINDS.length]]);
  const text = JSON.stringify(Object.fromEntries(fields.map(([name, , value]) => [name, value])));
  const placed = fields.map(([argument, tests], index) => ({
    grantId: 'g',
    index,
    rule: { argument, ...tests, otherwise: 'deny' },
  }));
  const call = { arguments: JSON.parse(text), isReadOnly: false };
  const floor = await startFloor();
  const got = await interleave(
    {
      floor: () => peerRun(floor, { seconds }),
      rules: () => ({
        micros: microsecondsOf(() => judgeRules(placed, call).every(({ verdict }) => verdict === 'pass')),
      }),
    },
    rounds,
  ).finally(() => floor.stop());
  report(
    `Judging 100 rules on ${(text.length / 1024).toFixed(1)} KiB of arguments, in floor latencies`,
    got.rules.micros / 1000 / got.floor.medianMs,
    { most: 0.1 },
    `${got.rules.micros.toFixed(0)} µs; the floor ${got.floor.medianMs.toFixed(2)} ms`,
  );
}

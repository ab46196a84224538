// One allow decision in Node, against Cedar. The grant that covers the request is the last one.
import { execFileSync } from 'node:child_process';
import { interleave } from './load.mjs';
import { bundle, here, installPeers } from './rig.mjs';
import { microsecondsOf } from './timing.mjs';

export async function authorizer({ rounds, report }) {
  installPeers();
  const source = await bundle('../../src/authority/snapshot.ts');
  const { authorize, indexSnapshot } = await import(
    `data:text/javascript;base64,${Buffer.from(source).toString('base64')}`
  );

  const ours = (count) => {
    const grants = Array.from({ length: count }, (_, n) => ({
      id: `grant${n}`,
      plain: true,
      revoked: false,
      era: 0,
      terms: {
        capabilities: [{ resource: `messages/peer${n}`, actions: ['send'], scope: 'descendants' }],
        constraints: {},
      },
    }));
    const snapshot = indexSnapshot({ grants, ceilings: {} });
    const ask = {
      need: { resource: `messages/peer${count - 1}`, action: 'send' },
      purpose: 'general',
      nowMs: 0,
    };
    return () => ({ micros: microsecondsOf(() => authorize(snapshot, ask).kind === 'allowed') });
  };
  const cedar = () => ({ micros: Number(execFileSync(process.execPath, [here('peers/cedar.mjs'), '10'])) });

  const got = await interleave({ ten: ours(10), thousand: ours(1000), cedar }, rounds);
  report(
    'One authorization at 10 grants, times faster than Cedar',
    got.cedar.micros / got.ten.micros,
    { least: 20 },
    `${got.ten.micros.toFixed(2)} µs; Cedar ${got.cedar.micros.toFixed(0)} µs`,
  );
  report(
    'One authorization at 1,000 grants, to the time at 10',
    got.thousand.micros / got.ten.micros,
    { most: 2 },
    `${got.thousand.micros.toFixed(2)} µs`,
  );
}

// A root turn's send in this build, against another build's. The builds take turns at every request, so that they share
// the machine's noise, and the other is started twice to show how much noise is left.
import { readFileSync } from 'node:fs';
import { connection, interleave, median, post } from './load.mjs';
import { bearer, PAYLOAD, startLeasehold } from './rig.mjs';

const SENDS_A_ROUND = 1000;

async function roundOn(servers, worlds, first) {
  const sides = [];
  for (const name of [...Object.keys(servers).slice(first), ...Object.keys(servers).slice(0, first)]) {
    const { session, turn } = worlds[name];
    const request = post('/v1/messages', { sessionId: await session(), payload: PAYLOAD }, bearer(turn));
    const { exchange, close } = await connection(servers[name].url);
    const send = async () => {
      const sentMs = performance.now();
      await exchange(request);
      return { medianMs: performance.now() - sentMs };
    };
    sides.push({ name, send, close });
  }
  const got = await interleave(
    Object.fromEntries(sides.map(({ name, send }) => [name, send])),
    SENDS_A_ROUND,
  );
  for (const { close } of sides) close();
  return got;
}

export async function compare({ rounds, against, report }) {
  if (!against) return;
  const other = readFileSync(against, 'utf8');
  const [servers, worlds] = [{}, {}];
  for (const [name, contents] of Object.entries({ ours: undefined, other, again: other })) {
    servers[name] = await startLeasehold(contents);
    worlds[name] = await servers[name].pair();
  }
  const all = [];
  for (let round = 0; round <= rounds; round++) all.push(await roundOn(servers, worlds, round % 3));
  // The first round only warms up.
  const ratios = (name) => all.slice(1).map((got) => got[name].medianMs / got.other.medianMs);
  const spread = (name) =>
    `${Math.min(...ratios(name)).toFixed(3)} to ${Math.max(...ratios(name)).toFixed(3)}`;
  report(
    "A root turn's send, to its time in the other build",
    median(ratios('ours')),
    { most: 1.05 },
    `rounds ${spread('ours')}; the other to itself ${spread('again')}; ${all.at(-1).other.medianMs.toFixed(2)} ms`,
  );
  await Promise.all(Object.values(servers).map((server) => server.stop()));
}

// What does a flow ceiling cost an agent that remembers all it may? Run `npm run build`, then this file.
//
// The same 4 KiB goes under a ceiling from an agent that has seen nothing and from one that is full. The difference is
// the scan. It is the hard case: the 4 KiB uses the words of the remembered text, and just avoids sharing a run with it.
import assert from 'node:assert/strict';
import { cpus, loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS } from '../../dist/client.js';
import { listenWith } from '../mcp/listen.mjs';
import { drive, interleave, median, post } from './load.mjs';
import { PAYLOAD, sendTo, startLeasehold } from './rig.mjs';

const ROUNDS = 15;
const SENDS_A_ROUND = 40;
const MOST_SENDS = 5;
/** Longer than an idle object stays in memory. */
const IDLE_MS = 13_000;

let state = 1;
const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
const letter = () => 'etaoinshrdlcumwfgypbvk'[Math.floor(22 * random() ** 1.6)];
const WORDS = Array.from({ length: 20_000 }, (_, rank) =>
  Array.from({ length: 2 + Math.log(rank + 1) * random() }, letter).join(''),
);
const word = () => WORDS[Math.floor(WORDS.length ** random()) - 1];

function prose(bytes) {
  let text = '';
  while (text.length < bytes) text += `${word()} `;
  return text.slice(0, bytes);
}

/** Prose in which each run that `seen` also has is broken by one full stop. */
function proseApartFrom(seen, bytes) {
  const [run, text] = [LIMITS.flowRunBytes, prose(bytes)];
  const unseen = new Set(Array.from(text, (_, at) => text.slice(at, at + run)));
  for (let at = 0; at + run <= seen.length; at++) unseen.delete(seen.slice(at, at + run));
  const letters = [...text];
  for (let at = 0; at + run <= bytes; at++)
    if (!unseen.has(text.slice(at, at + run))) letters[(at += run - 1)] = '.';
  return letters.join('');
}

const seen = prose(LIMITS.untrustedBytesPerAgent);
const payload = proseApartFrom(seen, 4096);

/** How the remembered text arrives. What lies near a JSON escape is kept twice over: as it came, and unescaped. */
const piecesOf = (bytes) => seen.match(new RegExp(`.{${bytes}}`, 'g'));
const withEscapes = (every) =>
  piecesOf(65_536).map((text) => text.replace(new RegExp(`(.{${every - 2}})..`, 'g'), '$1\\n'));
const SHAPES = {
  'results of 64 KiB': piecesOf(65_536),
  'results of 4 KiB': piecesOf(4096),
  'results of 64 KiB, with an escape each': withEscapes(65_536),
  'results of 64 KiB, with an escape every 512 bytes': withEscapes(512),
  'results of 64 KiB, with an escape every 64 bytes': withEscapes(64),
};

let nextResult = '';
const upstream = await listenWith(async (request) => {
  const { id, method } = await request.json();
  const result = {
    'server/discover': { supportedVersions: ['2026-07-28'], capabilities: {} },
    'tools/list': { tools: [{ name: 'read', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: nextResult }] },
  }[method];
  return Response.json({ jsonrpc: '2.0', id, result });
});

const leasehold = await startLeasehold();
const { owner, agent, turn, turnOf, session } = await leasehold.pair();
await owner.putUpstream({ name: 'web', url: upstream.url });
const bearer = ({ credential }) => ({ authorization: `Bearer ${credential}` });

async function sender(id, results) {
  const key = await agent(id);
  await owner.createGrant({ subject: id, capabilities: [{ resource: 'tools/web', actions: ['call'] }] });
  await owner.createGrant({
    subject: id,
    capabilities: [sendTo('bob')],
    constraints: { flowCeiling: 'trusted' },
  });
  const [reader, sessionId] = [await turnOf(key), await session(id)];
  const headers = { ...bearer(reader), accept: 'application/json, text/event-stream' };
  const read = post(
    '/mcp/web',
    { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'read' } },
    headers,
  );
  for (nextResult of results) await drive(leasehold.url, () => read, { seconds: 60, most: 1 });
  for (const text of results.length > 0 ? [results[0], results.at(-1)] : [])
    await assert.rejects(reader.send({ sessionId, payload: text.slice(128, 144) }), {
      details: { cause: 'copied', holder: id },
    });
  return post('/v1/messages', { sessionId, payload }, bearer(reader));
}

const requests = {
  plain: post('/v1/messages', { sessionId: await session(), payload: PAYLOAD }, bearer(turn)),
  empty: await sender('empty', []),
};
for (const [index, [shape, results]] of Object.entries(SHAPES).entries())
  requests[shape] = await sender(`full${index}`, results);
const time = (request, most) => drive(leasehold.url, () => request, { seconds: 60, most });

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, median of ${ROUNDS} rounds`,
);
for (const shape of Object.keys(SHAPES)) {
  const sides = ['plain', 'empty', shape].map((name) => [name, () => time(requests[name], SENDS_A_ROUND)]);
  const { plain, empty, [shape]: full } = await interleave(Object.fromEntries(sides), ROUNDS);
  const sends = (full.medianMs - empty.medianMs) / plain.medianMs;
  const times = [plain, empty, full].map(({ medianMs }) => medianMs.toFixed(2));
  console.log(
    `${shape}: the scan costs ${sends.toFixed(1)} plain sends (at most ${MOST_SENDS}: ${sends <= MOST_SENDS ? 'met' : 'MISSED'}).`,
    `Plain ${times[0]} ms; under a ceiling, ${times[1]} ms with nothing seen and ${times[2]} ms when full.`,
  );
}

const woken = { empty: [], [Object.keys(SHAPES)[0]]: [] };
for (let round = 0; round < 3; round++) {
  await sleep(IDLE_MS);
  await time(requests.plain, 1);
  for (const [name, times] of Object.entries(woken)) times.push((await time(requests[name], 1)).medianMs);
}
const [emptyMs, fullMs] = Object.values(woken).map((times) => median(times).toFixed(1));
console.log(
  `The first send after idling, which reads the text back: ${fullMs} ms, against ${emptyMs} ms with nothing seen.`,
);

upstream.stop();
await leasehold.stop();

// How long a stop takes beside other runs' mail, and how soon a running handler hears of it.
import { once } from 'node:events';
import { connection, interleave, post } from './load.mjs';
import { bearer, fill, PAYLOAD, settle, startLeasehold } from './rig.mjs';

/** One stop is too short to be a round by itself. */
const STOPS_A_ROUND = 10;

/** A new run with one message on the session. `stop` gives the time at which it was asked for. */
async function runOn(server, { owner, alice, turnOf }, sessionId) {
  const turn = await turnOf(alice);
  await turn.send({ sessionId, payload: PAYLOAD });
  const { exchange, close } = await connection(server.url);
  return async function stop() {
    const askedMs = performance.now();
    const answer = await exchange(post(`/v1/runs/${turn.traceId}/stop`, {}, bearer(owner)));
    close();
    if (!answer.includes('"complete":true')) throw new Error(`the stop was not complete: ${answer}`);
    return askedMs;
  };
}

/** A stop visits every session of its agents, so each side has a workspace of its own. */
async function beside(server, waiting) {
  const world = await server.pair();
  const sessionId = await world.session();
  await fill(world.turn, sessionId, waiting);
  await settle(world.owner);
  return async () => {
    const stop = await runOn(server, world, sessionId);
    const askedMs = await stop();
    return { medianMs: performance.now() - askedMs };
  };
}

async function untilAborted(server, rounds) {
  const world = await server.pair();
  const sessionId = await world.session();
  const starts = new EventTarget();
  const listener = world.device.listen(async (_, { signal }) => {
    const aborted = once(signal, 'abort').then(() => performance.now());
    starts.dispatchEvent(new CustomEvent('start', { detail: { aborted } }));
    await aborted;
  });
  await listener.ready;
  async function abort() {
    const [[{ detail }], stop] = await Promise.all([once(starts, 'start'), runOn(server, world, sessionId)]);
    const askedMs = await stop();
    const ms = (await detail.aborted) - askedMs;
    return { medianMs: ms, maxMs: ms };
  }
  const got = await interleave({ abort }, rounds);
  await listener.stop();
  return got.abort;
}

export async function stop({ rounds, report }) {
  const leasehold = await startLeasehold();
  // A session holds 10,000 unfinished messages, and one of them is the run's.
  const sides = { few: await beside(leasehold, 10), many: await beside(leasehold, 9999) };
  const { few, many } = await interleave(sides, rounds * STOPS_A_ROUND);
  report(
    "Stop with 9,999 of another run's messages waiting, to the time with 10",
    many.medianMs / few.medianMs,
    { most: 2 },
    `${many.medianMs.toFixed(1)} ms; with 10, ${few.medianMs.toFixed(1)} ms`,
  );
  const { medianMs, maxMs } = await untilAborted(leasehold, rounds * STOPS_A_ROUND);
  report(
    "From asking for a stop to its handler's abort, on a socket, slowest in ms",
    maxMs,
    { most: 1000 },
    `median ${medianMs.toFixed(1)} ms`,
  );
  await leasehold.stop();
}

// What one busy agent does to an owner's revoke, under the default rate limit.
import { setTimeout as sleep } from 'node:timers/promises';
import { connection, fetchOnce, median, post } from './load.mjs';
import { prose } from './prose.mjs';
import { bearer, PAYLOAD, sendTo, startLeasehold } from './rig.mjs';

const MOST_TIMES_QUIET = 20;
const BETWEEN_PROBES_MS = 30;
/** A load that is never refused is measured after this long. */
const BURST_MOST_MS = 30_000;
const ALL_FILES = { resource: 'files', scope: 'descendants', actions: ['*'] };

const p99 = (values) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * 0.99) - 1];

/** Times revokes, and another agent's sends, on a connection that is kept open as a dashboard's would be. */
async function probe(server, { owner, turn }, sessionId, count) {
  const { exchange, close } = await connection(server.url);
  async function timed(request) {
    await sleep(BETWEEN_PROBES_MS);
    const startMs = server.clock();
    await exchange(request);
    return server.clock() - startMs;
  }
  const times = { revokes: [], sends: [] };
  for (let n = 0; n < count; n++) {
    const granted = await exchange(
      post('/v1/grants', { subject: 'bob', capabilities: [sendTo('alice')] }, bearer(owner)),
    );
    const [, id] = /"id":"([^"]+)"/.exec(granted);
    times.revokes.push(await timed(post(`/v1/grants/${id}/revoke`, {}, bearer(owner))));
    times.sends.push(await timed(post('/v1/messages', { sessionId, payload: PAYLOAD }, bearer(turn))));
  }
  close();
  return times;
}

/** Counts a load's answers. Any but a success or the rate limit's refusal ends the benchmark. */
function tally(load, status, text) {
  if (status === 429 && text.includes('rate_limited')) load.refused++;
  else if (status < 300) load.served++;
  else throw new Error(`the load was answered ${status}: ${text}`);
}

/** Starts `act` at a steady rate, whether or not the last has been answered. */
async function paced(load, perSecond, act) {
  const started = [];
  for (let n = 0; !load.isOver; n++) {
    started.push(act(n));
    await sleep(1000 / perSecond);
  }
  await Promise.all(started);
}

async function ask(server, load, who, method, path, body) {
  const headers = { ...bearer(who), 'content-type': 'application/json' };
  const answer = await fetchOnce(server.url + path, { method, headers, body });
  tally(load, answer.status, await answer.text());
  return answer.ok;
}

/** Each sets itself up, and returns what runs it until `load.isOver`. */
const LOADS = {
  async 'a spawned agent on 16 connections'(server, { owner, turnOf }, noisy) {
    const spawning = { resource: 'agents', actions: ['spawn'] };
    await owner.createGrant({ subject: 'noisy', capabilities: [spawning] });
    const child = await (await turnOf(noisy)).createAgent({ id: 'child' });
    await owner.createGrant({ subject: child.id, capabilities: [sendTo('bob')] });
    const { id: sessionId } = await owner.openSession({ from: child.id, to: 'bob' });
    const key = server.as(child.key);
    const requests = [key, await turnOf(key)].map((who) =>
      post('/v1/messages', { sessionId, payload: PAYLOAD }, bearer(who)),
    );
    async function loop(load, request) {
      const { exchange, close } = await connection(server.url);
      while (!load.isOver) {
        const answer = await exchange(request).catch((error) => error.message);
        tally(load, Number(answer.split(' ')[1]), answer);
      }
      close();
    }
    // This bound holds during the burst too.
    return (load) => {
      load.isReady = true;
      return Promise.all(Array.from({ length: 16 }, (_, n) => loop(load, requests[n % 2])));
    };
  },

  async '13 searches a second'(server, { owner, turnOf }, noisy) {
    const query = Array.from({ length: 30 }, (_, n) => `word${n + 1}`).join(' ');
    for (let n = 0; n < 300; n++)
      await owner.putFile({ path: `Notes/${n}.txt`, content: `${prose(n, 16_000)} ${query}` });
    await owner.createGrant({ subject: 'noisy', capabilities: [ALL_FILES] });
    const [turn, body] = [await turnOf(noisy), JSON.stringify({ query, limit: 100 })];
    return (load) => paced(load, 13, () => ask(server, load, turn, 'POST', '/v1/search', body));
  },

  async 'two 1 MiB writes and deletes a second'(server, { owner, turnOf }, noisy) {
    await owner.createGrant({ subject: 'noisy', capabilities: [ALL_FILES] });
    const [turn, content] = [await turnOf(noisy), Buffer.from(prose(1, 1024 * 1024))];
    return (load) =>
      paced(load, 2, async (n) => {
        if (await ask(server, load, turn, 'PUT', `/v1/files/${n}.txt`, content))
          await ask(server, load, turn, 'DELETE', `/v1/files/${n}.txt`);
      });
  },
};

export async function neighbours({ rounds, cpu, report }) {
  for (const [name, prepare] of Object.entries(LOADS)) {
    const server = await startLeasehold(undefined, {
      bindings: { AGENT_RATE_LIMIT: '200' },
      cpu,
      fetch: fetchOnce,
    });
    const world = await server.pair();
    const sessionId = await world.session();
    const run = await prepare(server, world, await world.agent('noisy'));
    const quiet = await probe(server, world, sessionId, 4 * rounds);

    const load = { served: 0, refused: 0 };
    const running = run(load);
    for (let ms = 0; ms < BURST_MOST_MS && !load.isReady && load.refused === 0; ms += 100) await sleep(100);
    const busy = await probe(server, world, sessionId, 20 * rounds);
    load.isOver = true;
    await running;
    await server.stop();

    const [ms, quietMs] = [p99(busy.revokes), median(quiet.revokes)];
    report(
      `Revoke beside ${name}, 99th percentile to the quiet median`,
      ms / quietMs,
      { most: MOST_TIMES_QUIET },
      `${ms.toFixed(0)} ms, slowest ${Math.max(...busy.revokes).toFixed(0)}; quiet ${quietMs.toFixed(1)}. ` +
        `Another's send: ${p99(busy.sends).toFixed(0)} ms; quiet ${median(quiet.sends).toFixed(1)}. ` +
        `${load.served} served, ${load.refused} refused`,
    );
  }
}

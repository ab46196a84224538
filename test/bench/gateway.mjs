// What the gateway adds to a tool call and to a list, and the memory that calls in flight take.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { listen } from '../mcp/listen.mjs';
import { connection, drive, interleave } from './load.mjs';
import {
  freePort,
  installPeers,
  settle,
  startFloor,
  startLeasehold,
  startMcpProxy,
  startPassThrough,
} from './rig.mjs';
import { peerRun } from './sends.mjs';
import { LEGACY, mcpRequest, MODERN, NOTED, startUpstream } from './upstream.mjs';

const NOTE = { name: 'note', arguments: { text: 'Ship on Tuesday.' } };

/** A new workspace with these upstreams, and the requests of a turn that may use them. */
async function workspaceWith(leasehold, urls) {
  const { owner, alice, turnOf } = await leasehold.pair();
  for (const [name, url] of Object.entries(urls)) {
    await owner.putUpstream({ name, url });
    await owner.createGrant({
      subject: 'alice',
      capabilities: [{ resource: `tools/${name}`, actions: ['call'] }],
    });
  }
  const { credential } = await turnOf(alice);
  return {
    owner,
    call: mcpRequest('/mcp/notes', credential, 'tools/call', NOTE),
    callByKey: mcpRequest('/mcp/notes', alice.credential, 'tools/call', NOTE),
    list: mcpRequest('/mcp', credential, 'tools/list'),
  };
}

/** MCP refuses with a 200, so the status alone would not show that a request went through. */
async function timed(url, request, expected) {
  const { exchange, close } = await connection(url);
  const startMs = performance.now();
  const answer = await exchange(request).finally(close);
  if (!answer.includes(expected)) throw new Error(answer.slice(0, 2000));
  return { ms: performance.now() - startMs };
}

export async function gateway({ seconds, rounds, report }) {
  const [floor, leasehold] = await Promise.all([startFloor(), startLeasehold()]);
  for (const [version, what] of [
    [MODERN, 'a tool call'],
    [LEGACY, 'a call on a reused session'],
  ]) {
    const [upstream, twin] = [await startUpstream(version), await startUpstream(version)];
    const { owner, call } = await workspaceWith(leasehold, { notes: upstream.url });
    await timed(leasehold.url, call, NOTED);
    Object.assign(upstream.heard, { requests: 0, calls: 0 });
    const got = await interleave(
      {
        floor: () => peerRun(floor, { seconds }),
        direct: () => drive(twin.url, () => call, { seconds }),
        gated: () => drive(leasehold.url, () => call, { seconds }).finally(() => settle(owner)),
      },
      rounds,
    );
    const addedMs = got.gated.medianMs - got.direct.medianMs;
    report(
      `Added to ${what}, to the floor's latency`,
      addedMs / got.floor.medianMs,
      { most: 6 },
      `${addedMs.toFixed(2)} ms; floor ${got.floor.medianMs.toFixed(2)} ms`,
    );
    const { requests, calls } = upstream.heard;
    report(`Upstream requests for ${what}`, requests / calls, { most: 1 }, `${requests} for ${calls} calls`);
    for (const server of [upstream, twin]) server.stop();
  }
  await Promise.all([floor.stop(), leasehold.stop()]);
}

/** The same call to the same upstream through each gateway. Ours is made with a bare key, as a stock client's is. */
export async function proxies({ seconds, rounds, report }) {
  installPeers();
  const upstream = await startUpstream(MODERN);
  const servers = await Promise.all([
    startFloor(),
    startLeasehold(),
    startPassThrough(upstream.url),
    startMcpProxy(upstream.url),
  ]);
  const [floor, leasehold, passThrough, mcpProxy] = servers;
  const { owner, callByKey } = await workspaceWith(leasehold, { notes: upstream.url });
  const call = mcpRequest('/mcp', 'none', 'tools/call', NOTE);
  const side =
    ({ url }, request) =>
    async () => {
      await timed(url, request, NOTED);
      upstream.heard.calls = 0;
      const figures = await drive(url, () => request, { seconds });
      if (upstream.heard.calls !== figures.count) throw new Error(`${url} did not pass every call on`);
      return figures;
    };
  const {
    direct,
    floor: { medianMs: floorMs },
    ...gateways
  } = await interleave(
    {
      floor: () => peerRun(floor, { seconds }),
      direct: side(upstream, call),
      'a pass-through Worker': side(passThrough, call),
      '`mcp-proxy`': side(mcpProxy, call),
      Leasehold: () => side(leasehold, callByKey)().finally(() => settle(owner)),
    },
    rounds,
  );
  for (const [name, { medianMs }] of Object.entries(gateways)) {
    const addedMs = medianMs - direct.medianMs;
    report(
      `Added to a tool call by ${name}, to the floor's latency`,
      addedMs / floorMs,
      name === 'Leasehold' ? { most: 6 } : undefined,
      `${addedMs.toFixed(2)} ms; direct ${direct.medianMs.toFixed(2)} ms; floor ${floorMs.toFixed(2)} ms`,
    );
  }
  await Promise.all(servers.map((server) => server.stop()));
  upstream.stop();
}

export async function lists({ rounds, report }) {
  const [leasehold, upstream] = await Promise.all([startLeasehold(), startUpstream(MODERN)]);
  const [hanging, dead] = [await listen(() => undefined), await listen(() => undefined)];
  dead.stop();
  const beside = (others) => async () => {
    const { list } = await workspaceWith(leasehold, { notes: upstream.url, ...others });
    const time = async () => (await timed(leasehold.url, list, 'notes__note')).ms;
    return { firstMs: await time(), secondMs: await time() };
  };
  const { alone, ...failing } = await interleave(
    { alone: beside({}), dead: beside({ other: dead.url }), hanging: beside({ other: hanging.url }) },
    rounds,
  );
  for (const [what, { firstMs, secondMs }] of Object.entries(failing))
    report(
      `Added to the second list by a ${what} upstream, ms`,
      secondMs - alone.secondMs,
      { most: 100 },
      `without it ${alone.secondMs.toFixed(1)} ms; the first list took ${firstMs.toFixed(0)} ms`,
    );
  for (const server of [upstream, hanging]) server.stop();
  await leasehold.stop();
}

const CALLS = 100;

/** Leasehold, and a way to ask its inspector how much the isolate holds: objects and buffers, garbage included. */
async function startInspected() {
  const inspectorPort = await freePort();
  const leasehold = await startLeasehold(undefined, { inspectorPort });
  const socket = new WebSocket(`ws://127.0.0.1:${inspectorPort}/core:user:`);
  await once(socket, 'open');
  async function heldMiB() {
    socket.send(JSON.stringify({ id: 1, method: 'Runtime.getHeapUsage' }));
    const { result } = JSON.parse((await once(socket, 'message'))[0]);
    return (result.usedSize + result.backingStorageSize) / 2 ** 20;
  }
  return { ...leasehold, heldMiB, stop: () => (socket.terminate(), leasehold.stop()) };
}

/** The upstream answers no call until it has them all. */
export async function flights({ report }) {
  for (const bytes of [1000, 1_000_000, 4_000_000]) {
    let text = NOTED;
    const [leasehold, upstream] = await Promise.all([startInspected(), startUpstream(MODERN, () => text)]);
    const { call } = await workspaceWith(leasehold, { notes: upstream.url });
    await timed(leasehold.url, call, NOTED);
    text = (async () => {
      while (upstream.heard.calls <= CALLS) await sleep(20);
      return NOTED.padEnd(bytes, ' and so on');
    })();
    const [samples, startMs] = [[await leasehold.heldMiB()], performance.now()];
    const calls = Promise.allSettled(Array.from({ length: CALLS }, () => timed(leasehold.url, call, NOTED)));
    while (!(await Promise.race([calls, sleep(20)]))) samples.push(await leasehold.heldMiB());
    const answered = (await calls).filter(({ status }) => status === 'fulfilled').length;
    report(
      `Most memory with ${CALLS} calls in flight and answers of ${bytes / 1000} KB, MiB`,
      Math.max(...samples),
      { most: 128 },
      `${samples[0].toFixed(0)} before; ${answered} answered in ${((performance.now() - startMs) / 1000).toFixed(1)} s`,
    );
    upstream.stop();
    await leasehold.stop();
  }
}

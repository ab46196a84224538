// Throughput and latency of the send path, against the floor and the Agents SDK.
import { once } from 'node:events';
import WebSocket from 'ws';
import { connection, drive, interleave, median, post } from './load.mjs';
import {
  batchOf,
  bearer,
  fill,
  installPeers,
  PAYLOAD,
  sendTo,
  settle,
  startAgentsSdk,
  startFloor,
  startLeasehold,
  startStep,
} from './rig.mjs';

const sendOn = (sessionId, turn) =>
  post('/v1/messages', { sessionId, payload: PAYLOAD }, turn && bearer(turn));

/** Every run writes to an object of its own, on each side alike. */
export function peerRun(server, options) {
  const request = sendOn(crypto.randomUUID());
  return drive(server.url, () => request, options);
}

async function leaseholdRun(server, { owner, turn }, sessionId, options) {
  const request = sendOn(sessionId, turn);
  const figures = await drive(server.url, () => request, { most: 10_000, ...options });
  await settle(owner);
  return figures;
}

const rate = ({ rate, maxMs }) => `${rate.toFixed(0)}/s, slowest ${maxMs.toFixed(0)} ms`;

export async function throughput({ seconds, rounds, report }) {
  installPeers();
  const [floor, sdk, leasehold] = await Promise.all([startFloor(), startAgentsSdk(), startLeasehold()]);
  const world = await leasehold.pair();
  for (const clients of [1, 32]) {
    const options = { clients, seconds };
    const got = await interleave(
      {
        floor: () => peerRun(floor, options),
        ours: async () => leaseholdRun(leasehold, world, await world.session(), options),
        sdk: () => peerRun(sdk, options),
      },
      rounds,
    );
    report(
      `Send, ${clients} client(s), to the floor`,
      got.ours.rate / got.floor.rate,
      { least: 0.6 },
      `${rate(got.ours)}; floor ${rate(got.floor)}`,
    );
    report(
      `Send, ${clients} client(s), to the Agents SDK`,
      got.ours.rate / got.sdk.rate,
      { least: clients === 1 ? 1.5 : 1 },
      `SDK ${rate(got.sdk)}`,
    );
  }
  await Promise.all([floor, sdk, leasehold].map((server) => server.stop()));
}

/** Where a send's time goes. Each side does all that the one before it does. */
export async function steps({ seconds, rounds, report }) {
  const servers = await Promise.all([startFloor(), startStep('call'), startStep('rows'), startLeasehold()]);
  const [floor, call, rows, leasehold] = servers;
  const world = await leasehold.pair();
  for (const clients of [1, 32]) {
    const options = { clients, seconds };
    const { base, ...got } = await interleave(
      {
        base: () => peerRun(floor, options),
        'A second object call': () => peerRun(call, options),
        "A transaction with a session's rows": () => peerRun(rows, options),
        "Leasehold's own code": async () => leaseholdRun(leasehold, world, await world.session(), options),
      },
      rounds,
    );
    for (const [step, figures] of Object.entries(got))
      report(
        `${step}, ${clients} client(s), to the floor`,
        figures.rate / base.rate,
        undefined,
        `${rate(figures)}; floor ${rate(base)}`,
      );
  }
  await Promise.all(servers.map((server) => server.stop()));
}

/** Only the last of its grants covers Bob. */
async function agentWithGrants({ owner, agent }, subject, count) {
  const client = await agent(subject);
  for (let n = 1; n <= count; n++)
    await owner.createGrant({ subject, capabilities: [sendTo(n === count ? 'bob' : `peer${n}`)] });
  return client;
}

/** A stock client sends with its agent's key, and opens no turn. */
export async function keys({ seconds, rounds, report }) {
  const leasehold = await startLeasehold();
  const world = await leasehold.pair();
  const [few, many] = [await agentWithGrants(world, 'few', 10), await agentWithGrants(world, 'many', 1000)];
  await settle(world.owner);
  const side = (from, turn) => async () =>
    leaseholdRun(leasehold, { ...world, turn }, await world.session(from), { seconds });
  const got = await interleave(
    { turn: side('few', await world.turnOf(few)), few: side('few', few), many: side('many', many) },
    rounds,
  );
  report(
    'Send with a bare key, to one under a turn token',
    got.few.rate / got.turn.rate,
    { least: 0.95 },
    `${rate(got.few)}; turn ${rate(got.turn)}`,
  );
  report(
    'Send with a bare key and 1,000 grants, to the time with 10',
    got.few.rate / got.many.rate,
    { most: 1.2 },
    rate(got.many),
  );
  await leasehold.stop();
}

export async function batches({ seconds, rounds, report }) {
  const [floor, leasehold] = await Promise.all([startFloor(), startLeasehold()]);
  const { owner, turn, session } = await leasehold.pair();
  async function ours() {
    // A session holds 10,000 unfinished messages, which is 100 batches.
    const sessions = await Promise.all(Array.from({ length: 10 }, () => session()));
    const requests = sessions.map((sessionId) =>
      post('/v1/messages/batch', { sessionId, messages: batchOf(100) }, bearer(turn)),
    );
    const figures = await drive(leasehold.url, (n) => requests[Math.floor(n / 100)], { seconds, most: 1000 });
    await settle(owner);
    return figures;
  }
  const got = await interleave({ floor: () => peerRun(floor, { seconds }), ours }, rounds);
  report(
    'Batches of 100, messages a second, to the floor',
    (100 * got.ours.rate) / got.floor.rate,
    { least: 5 },
    `${(100 * got.ours.rate).toFixed(0)}/s; floor ${rate(got.floor)}`,
  );
  await Promise.all([floor.stop(), leasehold.stop()]);
}

export async function socket({ seconds, rounds, report }) {
  const [floor, leasehold] = await Promise.all([startFloor(), startLeasehold()]);
  const { owner, turn, device, session } = await leasehold.pair();
  const ws = new WebSocket(`${leasehold.url.replace('http', 'ws')}/v1/inbox/socket`, {
    headers: bearer(device),
  });
  await once(ws, 'open');
  const nextFrame = async () => ({ ...JSON.parse((await once(ws, 'message'))[0]), atMs: performance.now() });

  async function ours() {
    const [request, { exchange, close }] = [sendOn(await session(), turn), await connection(leasehold.url)];
    const latencies = [];
    for (const endMs = performance.now() + seconds * 1000; performance.now() < endMs;) {
      const sentMs = performance.now();
      const [{ message, atMs }] = await Promise.all([nextFrame(), exchange(request)]);
      latencies.push(atMs - sentMs);
      ws.send(
        JSON.stringify({
          type: 'ack',
          acks: [{ sessionId: message.sessionId, messageId: message.messageId, outcome: 'done' }],
        }),
      );
      await nextFrame();
    }
    close();
    await settle(owner);
    return { medianMs: median(latencies) };
  }
  const got = await interleave({ floor: () => peerRun(floor, { seconds }), ours }, rounds);
  report(
    "Send to a socket's frame, to the floor's latency",
    got.ours.medianMs / got.floor.medianMs,
    { most: 6 },
    `${got.ours.medianMs.toFixed(2)} ms; floor ${got.floor.medianMs.toFixed(2)} ms`,
  );
  ws.terminate();
  await Promise.all([floor.stop(), leasehold.stop()]);
}

/** The same send where authority or the backlog is large. Each run is 1,000 sends, the room that 9,000 waiting leave. */
export async function scale({ rounds, report }) {
  const leasehold = await startLeasehold();
  const world = await leasehold.pair();
  const { owner, agent, turnOf, session } = world;

  const rich = await agentWithGrants(world, 'rich', 1000);

  let [holder, { grant }] = [world.alice, world];
  for (let link = 2; link <= 8; link++) {
    const next = await agent(`link${link}`);
    grant = await holder.createGrant({
      parentId: grant.id,
      subject: `link${link}`,
      capabilities: [sendTo('bob')],
      constraints: { delegationDepth: 8 - link },
    });
    holder = next;
  }

  const side = (from, turn, waiting) => async () => {
    const sessionId = await session(from);
    if (waiting) await fill(turn, sessionId, waiting).then(() => settle(owner));
    return leaseholdRun(leasehold, { owner, turn }, sessionId, { seconds: 60, most: 1000 });
  };
  const got = await interleave(
    {
      usual: side('alice', world.turn),
      grants: side('rich', await turnOf(rich)),
      backlog: side('alice', world.turn, 9000),
      child: side('alice', await turnOf(world.alice, { parentId: world.turn.id })),
      chain: side('link8', await turnOf(holder)),
    },
    rounds,
  );
  report(
    'Send with 1,000 grants, to the usual rate',
    got.grants.rate / got.usual.rate,
    { least: 0.85 },
    `${rate(got.grants)}; usual ${rate(got.usual)}`,
  );
  report(
    'Send with 9,000 waiting, to the usual rate',
    got.backlog.rate / got.usual.rate,
    { least: 0.85 },
    rate(got.backlog),
  );
  report(
    'Send through a chain of 8, to a plain send',
    got.chain.rate / got.usual.rate,
    { least: 0.5 },
    rate(got.chain),
  );
  report(
    'Send by a child turn, to a plain send',
    got.child.rate / got.usual.rate,
    { least: 0.5 },
    rate(got.child),
  );
  await leasehold.stop();
}

export async function revoke({ rounds, report }) {
  const leasehold = await startLeasehold();
  const { owner, turn, session } = await leasehold.pair();
  const side = (waiting) => async () => {
    const id = await session();
    await fill(turn, id, waiting);
    await settle(owner);
    const request = post(`/v1/sessions/${id}/revoke`, {}, bearer(owner));
    const figures = await drive(leasehold.url, () => request, { seconds: 60, most: 1 });
    await settle(owner);
    return figures;
  };
  const got = await interleave({ few: side(10), many: side(10_000) }, rounds);
  report(
    'Revoke with 10,000 waiting, to the time with 10',
    got.many.medianMs / got.few.medianMs,
    { most: 2 },
    `${got.many.medianMs.toFixed(1)} ms; with 10, ${got.few.medianMs.toFixed(1)} ms`,
  );
  await leasehold.stop();
}

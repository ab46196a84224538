// Whether ten times as much takes ten times as long: forgetting, calls without roots, and halting a parent.
import { setTimeout as sleep } from 'node:timers/promises';
import { connection, fetchOnce, interleave, median } from './load.mjs';
import { prose } from './prose.mjs';
import { settle, startLeasehold } from './rig.mjs';

/** Ten times the work, with room for noise. */
const LINEAR = { most: 13 };
const PING = Buffer.from('GET /health HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n');

async function times(count, make) {
  let next = 0;
  async function work() {
    while (next < count) await make(next++);
  }
  await Promise.all(Array.from({ length: 4 }, work));
}

async function timed({ clock }, act) {
  const startMs = clock();
  await act();
  return { ms: clock() - startMs };
}

/** Asks again sooner than the client would, so that the time is the server's and not the client's backoff. */
async function untilComplete(act) {
  while (!(await act()).complete) await sleep(50);
}

/** Locally all objects share a thread, so the longest wait for `/health` is the longest that any of them blocked. */
async function withLongestStep(server, act) {
  const { exchange, close } = await connection(server.url);
  let [stepMs, isOver] = [0, false];
  const acting = timed(server, act).finally(() => (isOver = true));
  for (; !isOver; await sleep(10)) stepMs = Math.max(stepMs, (await timed(server, () => exchange(PING))).ms);
  close();
  return { ...(await acting), stepMs };
}

async function forgetting(server, files, chars) {
  const { owner } = await server.pair();
  await times(300, (n) => owner.putFile({ path: `Kept/${n}.txt`, content: prose(-n, 1000) }));
  await times(files, (n) => owner.putFile({ path: `Old/${n}.txt`, content: prose(n, chars) }));
  await settle(owner);
  return withLongestStep(server, () => untilComplete(() => owner.forget({ path: 'Old' })));
}

async function reaching(server, grants) {
  const { owner, agent, turnOf } = await server.pair();
  const reader = await agent('reader');
  await times(grants, async (n) => {
    const capability = { resource: `files/Teams/${n}`, scope: 'descendants', actions: ['list', 'search'] };
    await owner.createGrant({ subject: 'reader', capabilities: [capability] });
    await owner.putFile({ path: `Teams/${n}/plan.txt`, content: `launch ${prose(n, 200)}` });
  });
  await settle(owner);
  return turnOf(reader);
}

async function halting(server, children) {
  const { owner, agent, turnOf } = await server.pair();
  const parent = await agent('parent');
  await owner.createGrant({ subject: 'parent', capabilities: [{ resource: 'agents', actions: ['spawn'] }] });
  const turn = await turnOf(parent);
  await times(children, (n) => turn.createAgent({ id: `child-${n}` }));
  await settle(owner);
  const took = await timed(server, () => untilComplete(() => owner.haltAgent({ id: 'parent' })));
  await settle(owner);
  return took;
}

export async function growth({ rounds, cpu, report }) {
  const server = await startLeasehold(undefined, { cpu, fetch: fetchOnce });
  const compare = (what, few, many) =>
    report(what, many.ms / few.ms, LINEAR, `${many.ms.toFixed(1)} ms; ${few.ms.toFixed(1)} ms`);

  const [few, many] = [await forgetting(server, 300, 1000), await forgetting(server, 3000, 1000)];
  const large = await forgetting(server, 10, 1024 * 1024);
  compare('Forgetting 3,000 files of 1 KB, to 300', few, many);
  report(
    'The longest step of a forget, in ms',
    Math.max(few.stepMs, many.stepMs, large.stepMs),
    { most: 250 },
    `3,000 files: ${many.stepMs.toFixed(0)} ms. Ten of 1 MiB: ${large.stepMs.toFixed(0)} ms, of ${large.ms.toFixed(0)} in all`,
  );

  const turns = [await reaching(server, 100), await reaching(server, 1000)];
  for (const [name, act] of [
    ['Search', (turn) => turn.search({ query: 'launch' })],
    ['List', (turn) => turn.listFiles()],
  ]) {
    const sides = turns.map((turn) => () => timed(server, () => act(turn)));
    const took = await interleave({ ...sides }, 4 * rounds);
    compare(`${name} without roots under 1,000 grants, to 100`, took[0], took[1]);
  }

  const small = [];
  for (let round = 0; round < 3; round++) small.push((await halting(server, 20)).ms);
  compare('Halting a parent of 200, to one of 20', { ms: median(small) }, await halting(server, 200));

  await server.stop();
}

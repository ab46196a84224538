// The Worker that the simulation runs. It wraps the product's own entry, which knows nothing of it.
import { takeOver } from './globals.mjs';
import { Caller } from '../story/caller.mjs';
import { play } from '../story/story.mjs';
import { Faults } from './faults.mjs';
import { Network } from './network.mjs';
import { Random } from './random.mjs';
import { Timeline } from './timeline.mjs';
import { Upstream } from './upstream.mjs';

export { Host } from './hosts.mjs';

/** A run takes about a tenth of this. One that passes it has an object that will not go idle. */
const MOST_STEPS_PER_OPERATION = 200;

async function simulate(hosts, seed, operations) {
  const history = { seed, calls: [], frames: [], upstream: [], log: [], broken: null };
  const log = (line) => history.log.push({ atMs: Date.now(), line });
  const timeline = new Timeline(hosts);
  const faults = new Faults(new Random(seed, 'faults'));
  const network = new Network(timeline, faults, log);
  const upstream = new Upstream(timeline, faults, history.upstream);
  takeOver({ timeline, ids: new Random(seed, 'ids'), noise: new Random(seed, 'noise'), log, upstream });

  let isOver = false;
  const giveUp = (fault) => (history.broken = String(fault?.stack ?? fault));
  timeline.after(0, network.worker, () => {
    play(new Caller(network, history), new Random(seed, 'story'), operations)
      .catch(giveUp)
      .finally(() => (isOver = true));
  });
  await timeline.runUntil(() => isOver, MOST_STEPS_PER_OPERATION * (operations + 500)).catch(giveUp);
  await timeline.close();
  // What a deletion cancels upstream must not pass for what an earlier take-back owed.
  history.upstream = history.upstream.filter(({ atMs }) => !(atMs > history.epilogue?.startMs));
  return { ...history, steps: timeline.steps, faults: faults.counts };
}

export default {
  async fetch(request, env) {
    const { seed, operations } = await request.json();
    return new Response(JSON.stringify(await simulate(env.HOST, seed, operations)));
  },
};

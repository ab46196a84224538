// Calls under rules and quotas, and the people who decide them.
import { createGrant, delegate, EVERYTHING } from './authority.mjs';
import { send } from './mail.mjs';
import { callTool, UPSTREAM } from './tools.mjs';
import { openTurn } from './turns.mjs';

const atMost = (max, otherwise, waitSeconds) => ({
  argument: 'amount',
  max,
  optional: true,
  otherwise,
  waitSeconds,
});

/** A new grant under these constraints, or now and then one delegated from it, and a turn of each that holds only that. */
async function turnsUnder(scene, constraints) {
  const grant = await createGrant(scene, undefined, {
    capabilities: EVERYTHING,
    constraints: { ...constraints, delegationDepth: 1 },
  });
  const turn = grant && (await openTurn(scene, grant.subject, { grant }));
  const whole = { capabilities: EVERYTHING, constraints: {} };
  const child = turn && scene.random.chance(0.5) && (await delegate(scene, grant, turn, whole));
  return { grant, turns: [turn, child].filter(Boolean) };
}

async function decide(scene, id, retry, { grant, turn }) {
  const { owner, random } = scene;
  const approve = () => scene.call('approveCall', owner, { id });
  const endings = {
    deny: () => scene.call('denyCall', owner, { id }),
    stop: () => scene.call('stopRun', owner, { id: turn.traceId }),
    narrow: () =>
      scene.call('narrowGrant', owner, { id: grant.id, constraints: { rules: [atMost(20, 'deny')] } }),
  };
  const ending = random.maybe(0.4, endings[random.pick(Object.keys(endings))]);
  await (ending ? approve().then(ending).then(retry) : scene.race(approve, retry));
}

export async function callUnderRules(scene) {
  const { random } = scene;
  const rules = [atMost(100, 'deny'), atMost(10, 'ask', random.maybe(0.3, random.between(1, 20)))];
  const { grant, turns } = await turnsUnder(scene, { rules });
  const turn = turns.at(-1);
  if (!turn) return;
  const wishes = {
    upstream: UPSTREAM.name,
    name: 'lookup',
    arguments: { ref: scene.name('ref'), amount: Number(random.weighted({ 5: 1, 50: 6, 500: 1 })) },
  };
  // Another turn, so that a stop of the run that asked does not refuse the retry by itself.
  const retrier = (await openTurn(scene, turn.by.agent, { grant: turn.grant })) ?? turn;
  scene.start(() => callTool(scene, turn, wishes));
  await scene.sleep(random.spread(100, 3000));
  const query = { agent: turn.by.agent, status: 'pending', order: 'desc', limit: 1 };
  const [approval] = (await scene.call('listApprovals', scene.owner, query)).body.items ?? [];
  if (approval) await decide(scene, approval.id, () => callTool(scene, retrier, wishes), { grant, turn });
}

/** Presses against a quota for a little longer than its window. */
export async function useUpQuota(scene) {
  const { random } = scene;
  const quota = {
    [random.pick(['uses', 'uses', 'budget'])]: random.between(1, 3),
    seconds: random.spread(1, 120),
  };
  const { turns } = await turnsUnder(scene, { quota });
  const isSending = quota.uses && random.chance(0.5);
  const use = (turn) => (isSending ? send(scene, { turn }) : callTool(scene, turn));
  for (let left = turns.length > 0 ? 7 : 0; left > 0; left--)
    scene.start(() => use(random.pick(turns)), random.between(0, quota.seconds * 1200));
}

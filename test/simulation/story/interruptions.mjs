// Take-backs that are aimed at a tool call in flight.
import { createGrant, EVERYTHING } from './authority.mjs';
import {
  closeTurn,
  haltAgent,
  lowerCeiling,
  narrowGrant,
  revokeGrant,
  revokeKey,
  suspendAgent,
} from './take-backs.mjs';
import { callTool, OLD_UPSTREAM, putOldUpstream } from './tools.mjs';
import { keyOf, openTurn } from './turns.mjs';

const isForTools = ({ resource }) => resource === 'tools';
const WITHOUT_TOOLS = EVERYTHING.filter((can) => !isForTools(can));

/** Calls of that tool run on, beside those that are stopped. */
const toOneTool = ({ capabilities }) => ({
  capabilities: capabilities.map((can) => (isForTools(can) ? { ...can, resource: 'tools/lab/slow' } : can)),
});

async function removeUpstream(scene, turn) {
  const input = { name: OLD_UPSTREAM, cancel: scene.random.chance(0.5) };
  await scene.race(
    () => scene.call('deleteUpstream', scene.owner, input),
    () => callTool(scene, turn, { upstream: OLD_UPSTREAM }),
  );
  await putOldUpstream(scene);
}

/** Starts calls, and takes back what allowed them: before they leave, while they run, or as they come back. */
export async function interruptCalls(scene) {
  const { random } = scene;
  if (random.chance(0.3))
    await createGrant(scene, undefined, { capabilities: EVERYTHING, constraints: { budget: 20 } });
  const usable = scene.grants.filter(({ capabilities }) => capabilities.some(isForTools));
  const grant = scene.some(random.chance(0.5) ? usable.slice(-3) : usable);
  if (!grant) return;
  const agent = grant.subject;
  const turn = await (random.chance(0.2) ? keyOf(scene, agent) : openTurn(scene, agent, { grant }));
  if (!turn) return;
  for (let left = random.between(1, 4); left > 0; left--)
    scene.start(() => callTool(scene, turn, { name: random.maybe(0.6, 'slow') }), random.between(0, 300));
  await scene.sleep(random.spread(20, 1000));

  // A suspension stops no call, and must not hide one from what follows.
  if (random.chance(0.1)) scene.start(() => suspendAgent(scene, agent));
  const linkId = random.pick([grant.id, grant.parentId ?? grant.id]);
  const takeBacks = {
    turn: () => turn.by.turnId && closeTurn(scene, turn),
    key: () => revokeKey(scene, turn),
    agent: () => haltAgent(scene, random.pick([agent, grant.issuer ?? agent])),
    revoke: () => revokeGrant(scene, linkId),
    narrow: () => narrowGrant(scene, linkId, toOneTool),
    ceiling: () => lowerCeiling(scene, WITHOUT_TOOLS),
    upstream: () => removeUpstream(scene, turn),
  };
  await takeBacks[
    random.weighted({ turn: 3, key: 2, agent: 1, revoke: 4, narrow: 3, ceiling: 0.3, upstream: 2 })
  ]();
}

import { createGrant, EVERYTHING } from './authority.mjs';
import { getFile } from './files.mjs';
import { send } from './mail.mjs';
import { callTool, UPSTREAM } from './tools.mjs';
import { keyOf, openTurn } from './turns.mjs';

/** Uses a bare key until its agent's object has a copy, and then takes back the grant that the copy allows by. */
export async function revokeUnderCopy(scene) {
  const { id: agent } = scene.some(scene.agents) ?? {};
  const key = agent && (await keyOf(scene, agent));
  if (!key) return;
  await createGrant(scene, agent, { capabilities: EVERYTHING, constraints: {} });
  const use = () => (scene.random.chance(0.5) ? send(scene, { turn: key }) : callTool(scene, key));
  const since = scene.caller.history.calls.length;
  for (let left = 3; left > 0; left--) await use();
  const used = scene.caller.history.calls
    .slice(since)
    .findLast(({ by, body }) => by === key.by && (body?.grantId ?? body?.receipt?.grantId));
  if (!used) return;
  const id = used.body.grantId ?? used.body.receipt.grantId;
  const { ok } = await scene.race(() => scene.call('revokeGrant', scene.owner, { id }), use);
  if (ok) scene.end(scene.grants, (grant) => grant.id === id);
}

/** Repeats one tool call until the Worker assumes its admission, and then takes back something that it rests on. */
export async function takeBackUnderAssumption(scene) {
  const { random, owner } = scene;
  const { id: agent } = scene.some(scene.agents, ({ id }) => !id.includes('.')) ?? {};
  if (!agent) return;
  await createGrant(scene, agent, { capabilities: EVERYTHING, constraints: {} });
  const grant = scene.grants.findLast(({ subject }) => subject === agent);
  const isBare = random.chance(0.3);
  const turn =
    grant && (await (isBare ? keyOf(scene, agent) : openTurn(scene, agent, { grant, parent: false })));
  if (!turn) return;
  const call = () => callTool(scene, turn, { upstream: UPSTREAM.name, name: 'lookup' });
  for (let left = 4; left > 0; left--) await call();
  if (!isBare && random.chance(0.6)) await getFile(scene, turn);
  const [op, input] =
    turn.paths && !isBare
      ? ['forget', { path: turn.paths[0], recall: false }]
      : ['revokeGrant', { id: grant.id, closeTurns: !isBare }];
  const { ok } = await scene.race(() => scene.call(op, owner, input), call);
  if (ok && op === 'revokeGrant') scene.end(scene.grants, (each) => each === grant);
}

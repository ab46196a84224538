import { createGrant, EVERYTHING } from './authority.mjs';
import { send } from './mail.mjs';
import { callTool } from './tools.mjs';
import { keyOf } from './turns.mjs';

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

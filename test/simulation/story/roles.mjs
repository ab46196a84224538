// Owner keys that may not do everything, and an owner key that leaks.
import { EVERYTHING } from './authority.mjs';
import { signIn, useConnection } from './connections.mjs';
import { PATHS } from './files.mjs';
import { useCredential } from './take-backs.mjs';
import { addKey, openTurn } from './turns.mjs';

async function ownerKey(scene, maker, terms = {}) {
  const { ok, body } = await scene.call('createOwnerKey', maker, { id: scene.workspace, ...terms });
  return ok ? { token: body.key, by: { kind: 'owner', keyId: body.keyId, ...terms } } : undefined;
}

/** For each operation, an input that an owner would be allowed, if the scene has what it needs. */
function wishesOf(scene, holder) {
  const { random } = scene;
  const byId = (id, more) => id && { id, ...more };
  const [agent, grant, session, turn] = ['agents', 'grants', 'sessions', 'turns'].map((kind) =>
    scene.some(scene[kind]),
  );
  const { sessionId, messageId } = random.recent(scene.received) ?? {};
  const [path, include] = [random.pick(PATHS), random.maybe(0.7, 'payload')];
  return {
    listBars: {},
    getDelivery: sessionId && { sessionId, messageId, include },
    getFile: { path },
    search: { query: 'draft' },
    putFile: { path, content: `draft ${scene.name('version')}` },
    forget: { path },
    createGrant: agent && { subject: agent.id, capabilities: EVERYTHING },
    createAgentKey: byId(agent?.id),
    createOwnerKey: byId(scene.workspace),
    resumeAgent: byId(agent?.id),
    setCeiling: { capabilities: null },
    approveSession: byId(session?.id),
    revokeSession: byId(session?.id),
    revokeGrant: byId(grant?.id),
    closeTurn: byId(turn?.by.turnId),
    stopRun: byId(turn?.traceId, { dryRun: random.chance(0.5) }),
    revokeKey: byId(random.pick([holder, scene.some(scene.keys)])?.by.keyId),
  };
}

export async function actInRole(scene) {
  const { random } = scene;
  const role = random.pick(['viewer', 'approver', 'operator']);
  const holder = await ownerKey(scene, scene.owner, { role, expiresAt: random.maybe(0.3, scene.soon()) });
  if (!holder) return;
  const wishes = Object.entries(wishesOf(scene, holder)).filter(([, input]) => input && random.chance(0.3));
  for (const [op, input] of wishes)
    scene.start(() => scene.call(op, holder, input), random.spread(1, 10_000));
}

/** A key makes keys that make keys, and is revoked with all of them. */
export async function cascade(scene) {
  const { random } = scene;
  const agent = scene.some(scene.agents)?.id;
  const leaked = agent && (await ownerKey(scene, scene.owner));
  const maker = leaked && (random.chance(0.5) ? leaked : await ownerKey(scene, leaked));
  if (!maker) return;
  const made = [leaked, maker];
  const makeKey = async () => {
    const { ok, body } = await scene.call('createAgentKey', maker, { id: agent });
    if (ok) made.push(addKey(scene, agent, body));
  };
  await makeKey();
  if (made[2]) await openTurn(scene, agent, { key: made[2] });
  const connection = random.chance(0.4) && (await signIn(scene, made.at(-1), agent));
  const uses = [
    makeKey,
    () => useCredential(scene, ({ keyId }) => made.some(({ by }) => by.keyId === keyId)),
    () => (connection ? useConnection(scene, connection) : openTurn(scene, agent, { key: made[2] })),
  ];
  await scene.race(
    () => scene.call('revokeKey', scene.owner, { id: leaked.by.keyId, cascade: true }),
    () => random.pick(uses)(),
  );
  for (const { by } of made) scene.endKey(by.keyId);
}

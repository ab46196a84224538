const PURPOSES = ['general', 'general', 'review'];

export function addKey(scene, agent, { key, keyId }) {
  const holder = { token: key, by: { kind: 'key', agent, keyId } };
  scene.keys.push(holder);
  return holder;
}

/** A key of this agent. If it has none left, the owner makes one. */
export async function keyOf(scene, agent) {
  const known = scene.some(scene.keys, ({ by }) => by.agent === agent);
  if (known) return known;
  const { ok, code, body } = await scene.call('createAgentKey', scene.owner, { id: agent });
  if (code === 'not_found') scene.endFamily(agent);
  return ok ? addKey(scene, agent, body) : undefined;
}

export async function openTurn(scene, agent = scene.some(scene.agents)?.id, wishes = {}) {
  const { random } = scene;
  const key = wishes.key ?? (agent && (await keyOf(scene, agent)));
  if (!key) return undefined;
  // A plain grant always comes first, so the others get their turn only when they are named.
  const grant =
    wishes.grant ??
    random.maybe(
      0.4,
      scene.some(scene.grants, ({ subject }) => subject === agent),
    );
  const parent = !wishes.cause && (wishes.parent ?? random.maybe(0.2, scene.some(scene.turns)));
  const { ok, body } = await scene.use('openTurn', key, {
    purpose: random.pick(PURPOSES),
    ttlSeconds: random.spread(5, 3600),
    grantIds: grant && [grant.id],
    parentId: parent ? parent.by.turnId : undefined,
    cause: wishes.cause,
    resume: wishes.resume,
  });
  if (!ok) return undefined;
  const { token, expiresAt, reach, traceId } = body;
  const turn = { token, expiresAt, reach, traceId, grant, by: { ...key.by, kind: 'turn', turnId: body.id } };
  scene.turns.push(turn);
  return turn;
}

export const reaches = ({ reach }, resource, action) =>
  !reach ||
  reach.some(
    (can) =>
      `${resource}/`.startsWith(`${can.resource}/`) &&
      (can.actions.includes(action) || can.actions.includes('*')),
  );

/** Something for this agent to act with: mostly a turn that looks fit for it, and sometimes its bare key. */
export async function turnOf(scene, agent, isFit = () => true) {
  if (scene.random.chance(0.1)) return keyOf(scene, agent);
  const isCareless = scene.random.chance(0.1);
  const turn = scene.some(scene.turns, (each) => each.by.agent === agent && (isCareless || isFit(each)));
  return turn ?? (scene.random.chance(0.5) ? openTurn(scene, agent) : keyOf(scene, agent));
}

/** The same for any agent. */
export function anyTurn(scene, isFit) {
  const agent = scene.some(scene.turns, isFit)?.by.agent ?? scene.some(scene.agents)?.id;
  return agent && turnOf(scene, agent, isFit);
}

export async function pauseTurn(scene, turn = scene.some(scene.turns)) {
  if (!turn) return;
  const { ok, body } = await scene.use('pauseTurn', turn, { id: turn.by.turnId });
  if (!ok) return;
  turn.ended = true;
  scene.pauses.push({ id: body.pauseId, agent: turn.by.agent, paths: turn.paths, traceId: turn.traceId });
}

export async function resumeTurn(scene, pause = scene.some(scene.pauses)) {
  if (!pause) return;
  await openTurn(scene, pause.agent, { resume: pause.id });
  pause.ended = true;
}

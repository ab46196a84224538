// Every way of taking something back, each raced against what it is meant to stop.
import { delegate, EVERYTHING, holds, partOf, spawn } from './authority.mjs';
import { getFile, PATHS, putFile, search } from './files.mjs';
import { otherDevice, receive, registerDevice, send, useSession } from './mail.mjs';
import { isInFamily } from './scene.mjs';
import { callTool, followUp } from './tools.mjs';
import { keyOf, openTurn, pauseTurn, resumeTurn, turnOf } from './turns.mjs';

/** Has a turn do something, or hand itself on. */
export function useTurn(scene, turn, use = undefined) {
  if (!turn) return undefined;
  const parent = scene.some(scene.grants, (grant) => holds(turn, grant));
  const uses = {
    send: () => send(scene, { turn }),
    read: () => getFile(scene, turn),
    write: () => putFile(scene, turn),
    tool: () => callTool(scene, turn),
    spawn: () => spawn(scene, turn),
    delegate: () => delegate(scene, parent, turn),
    child: () => openTurn(scene, undefined, { parent: turn }),
    pause: () => turn.reach && pauseTurn(scene, turn),
  };
  return uses[
    use ??
      scene.random.weighted({
        send: 8,
        read: 1,
        write: 2,
        tool: 1,
        spawn: 0.3,
        delegate: 1,
        child: 1,
        pause: 0.3,
      })
  ]();
}

/** Uses a credential that passes the test, dead or alive. */
export function useCredential(scene, test) {
  const { random } = scene;
  const holder = random.recent(
    random.pick([scene.keys, scene.turns, scene.devices]).filter(({ by }) => test(by)),
  );
  if (!holder) return undefined;
  const { kind, agent } = holder.by;
  if (kind === 'owner') return scene.call('createCollaboration', holder, { name: scene.name('project') });
  if (kind === 'device') return receive(scene, agent, holder);
  return kind === 'key' && random.chance(0.7)
    ? openTurn(scene, agent, { key: holder })
    : useTurn(scene, holder);
}

function useSessions(scene, test) {
  const session = scene.random.recent(scene.sessions.filter(test));
  return session && useSession(scene, session);
}

const isAtOrBelow = (scene, grant, top) =>
  grant === top ||
  (grant?.parentId &&
    isAtOrBelow(
      scene,
      scene.grants.find(({ id }) => id === grant.parentId),
      top,
    ));

/** Uses a grant that passes the test, in a turn from before or in a new one. */
export async function useGrants(scene, test) {
  const grant = scene.random.pick(scene.grants.filter(test));
  if (!grant) return;
  const task = scene.some(scene.tasks, ({ grantId }) => grantId === grant.id);
  if (task && scene.random.chance(0.5)) return followUp(scene, task);
  const old = scene.random.chance(0.7) && scene.some(scene.turns, (turn) => turn.grant === grant);
  await useTurn(scene, old || (await openTurn(scene, grant.subject, { grant })));
}

function useFamily(scene, founder) {
  const isOurs = (agent) => agent !== undefined && isInFamily(agent, founder);
  return scene.random.pick([
    () => useCredential(scene, ({ agent }) => isOurs(agent)),
    () => useSessions(scene, ({ from, to }) => isOurs(from) || isOurs(to)),
    () => useGrants(scene, ({ issuer }) => isOurs(issuer ?? undefined)),
  ])();
}

/** A session with mail on it, if there is one. */
function busySession(scene) {
  const { sessionId } = scene.random.recent(scene.received) ?? {};
  return scene.some(scene.sessions, ({ id }) => id === sessionId) ?? scene.some(scene.sessions);
}

async function endSession(scene, op, callerOf, more = {}) {
  const session = busySession(scene);
  const holder = session && (await callerOf(session));
  if (!holder) return;
  const { ok } = await scene.race(
    () => scene.call(op, holder, { id: session.id, ...more }),
    () => useSession(scene, session),
  );
  if (ok) Object.assign(session, op === 'renewSession' ? more : { ended: true });
}

export const revokeSession = (scene) => endSession(scene, 'revokeSession', () => scene.owner);
export const closeSession = (scene) =>
  endSession(scene, 'closeSession', ({ from, to }) => turnOf(scene, scene.random.pick([from, to])));
export const renewSession = (scene) =>
  endSession(scene, 'renewSession', () => scene.owner, { expiresAt: scene.soon() });

export async function revokeCollaboration(scene) {
  const collaboration = scene.some(scene.collaborations);
  if (!collaboration) return;
  const { id } = collaboration;
  await scene.race(
    () => scene.call('revokeCollaboration', scene.owner, { id }),
    () => useSessions(scene, ({ collaborationId }) => collaborationId === id),
  );
  collaboration.ended = true;
}

export async function move(scene) {
  const agent = scene.some(scene.agents, ({ device }) => device);
  const key = agent && (await keyOf(scene, agent.id));
  if (!key) return;
  const input = { device: otherDevice(scene, agent), move: true };
  await scene.race(
    () => registerDevice(scene, key, input),
    () =>
      scene.random.chance(0.7)
        ? useSessions(scene, ({ to }) => to === agent.id)
        : useCredential(scene, (by) => by.agent === agent.id),
  );
}

export async function closeTurn(scene, turn = scene.some(scene.turns)) {
  if (!turn) return;
  const closer = scene.random.pick([scene.owner, turn]);
  await scene.race(
    () => scene.call('closeTurn', closer, { id: turn.by.turnId }),
    () => useTurn(scene, turn),
  );
  turn.ended = true;
}

export async function revokeKey(scene, holder = scene.some(scene.keys)) {
  const { keyId } = holder?.by ?? {};
  if (!keyId) return;
  await scene.race(
    () => scene.call('revokeKey', scene.owner, { id: keyId }),
    () => useCredential(scene, (by) => by.keyId === keyId),
  );
  scene.endKey(keyId);
}

export async function suspendAgent(scene, id = scene.some(scene.agents)?.id) {
  if (!id) return;
  const change = (op) =>
    scene.race(
      () => scene.call(op, scene.owner, { id }),
      () => useFamily(scene, id),
    );
  await change('suspendAgent');
  await scene.sleep(scene.random.spread(10, 10_000));
  await change('resumeAgent');
}

export async function haltAgent(scene, id = scene.some(scene.agents)?.id) {
  if (!id) return;
  const spawner = id.includes('.') && scene.random.chance(0.5) && (await turnOf(scene, id.split('.')[0]));
  const { ok } = await scene.race(
    () => scene.call('haltAgent', spawner || scene.owner, { id }),
    () => useFamily(scene, id),
  );
  if (ok) scene.endFamily(id);
}

async function changeGrant(scene, op, wanted, changesTo) {
  const { random } = scene;
  // What others depend on makes the better target.
  wanted ??= random.pick([scene.some(scene.grants)?.parentId, scene.some(scene.tasks)?.grantId, undefined]);
  const grant = scene.some(scene.grants, ({ id }) => id === (wanted ?? id));
  if (!grant) return undefined;
  const issuer = grant.issuer && random.chance(0.5) && (await turnOf(scene, grant.issuer));
  const input = { id: grant.id, closeTurns: random.chance(0.3), ...changesTo(grant) };
  const { ok, body } = await scene.race(
    () => scene.call(op, issuer || scene.owner, input),
    () => useGrants(scene, (each) => isAtOrBelow(scene, each, grant)),
  );
  return ok ? Object.assign(grant, body.grant) : undefined;
}

export async function revokeGrant(scene, id = undefined) {
  const grant = await changeGrant(scene, 'revokeGrant', id, () => ({}));
  if (grant) scene.end(scene.grants, (each) => Boolean(isAtOrBelow(scene, each, grant)));
}

const anyNarrowing = (scene, { capabilities, constraints }) =>
  scene.random.pick([
    { capabilities: partOf(scene, partOf(scene, capabilities)) },
    { capabilities: [capabilities.at(-1)] },
    { constraints: { maxUses: scene.random.between(1, constraints.maxUses ?? 10) } },
    { constraints: { expiresAt: scene.soon() } },
    { constraints: { purposes: ['review'] } },
  ]);

export const narrowGrant = (scene, id = undefined, changesTo = (grant) => anyNarrowing(scene, grant)) =>
  changeGrant(scene, 'narrowGrant', id, changesTo);

/** What a ceiling cuts from the grants of its time does not come back when it is lifted. */
export async function lowerCeiling(scene, capabilities = partOf(scene, EVERYTHING)) {
  const input = { capabilities, closeTurns: scene.random.chance(0.3) };
  await scene.race(
    () => scene.call('setCeiling', scene.owner, input),
    () => useGrants(scene, ({ ended }) => !ended),
  );
  scene.hasCeiling = true;
}

export async function forget(scene, file = undefined, recall = false) {
  const { random } = scene;
  file ??= random.pick(scene.some(scene.turns, ({ paths }) => paths)?.paths ?? PATHS);
  const path = random.pick([file, file, file.split('/')[0]]);
  const hasRead = ({ paths = [] }) => paths.some((each) => `${each}/`.startsWith(`${path}/`));
  const reader = random.recent(scene.turns.filter(hasRead));
  // Gives the reader an heir first, for the forget to reach.
  if (reader)
    await random.pick([() => openTurn(scene, undefined, { parent: reader }), () => spawn(scene, reader)])();
  const [turn, agent] = [scene.turns.at(-1), scene.agents.at(-1)];
  const answer = await scene.race(
    () => scene.call('forget', scene.owner, { path, recall }),
    () =>
      random.pick([
        () => useTurn(scene, reader),
        () => useTurn(scene, turn),
        () => useCredential(scene, (by) => by.agent === agent.id),
        () => resumeTurn(scene, random.recent(scene.pauses.filter(hasRead))),
        () => search(scene),
      ])(),
  );
  if (hasRead(agent)) agent.ended = true;
  return answer;
}

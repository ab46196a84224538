import { inboxOf } from './mail.mjs';
import { addKey, anyTurn, openTurn, reaches } from './turns.mjs';

const can = (resource, ...actions) => ({ resource, actions });

export const EVERYTHING = [
  can('messages', 'send', 'reply'),
  can('files', 'read', 'search', 'write', 'delete'),
  can('tools', 'call'),
  can('agents', 'spawn'),
];

/** Part of these capabilities: some are left out, and some cut down to one action or one branch. */
export function partOf(scene, capabilities) {
  const { random } = scene;
  const branches = {
    messages: inboxOf(scene.some(scene.agents)?.id ?? 'nobody'),
    files: `files/${random.pick(['plans', 'notes'])}`,
  };
  const kept = capabilities.filter(() => random.chance(0.8));
  return (kept.length > 0 ? kept : capabilities).map(({ resource, actions }) => ({
    resource: random.maybe(0.25, branches[resource]) ?? resource,
    actions: random.chance(0.15) ? [random.pick(actions)] : actions,
  }));
}

function limits(scene) {
  const { random } = scene;
  return {
    maxUses: random.maybe(0.3, random.spread(1, 20)),
    budget: random.maybe(0.2, random.spread(1, 6)),
    quota: random.maybe(0.1, { uses: random.spread(1, 10), seconds: random.spread(1, 600) }),
    flowCeiling: random.maybe(0.12, 'trusted'),
    expiresAt: random.maybe(0.15, scene.soon()),
    purposes: random.maybe(0.08, ['review']),
  };
}

/** Mostly a fit, and now and then more than the parent has. */
function childOf(scene, parent) {
  const { random } = scene;
  const { delegationDepth = 0, maxUses } = parent.constraints;
  return {
    parentId: parent.id,
    capabilities: random.chance(0.05) ? EVERYTHING : partOf(scene, parent.capabilities),
    constraints: {
      maxUses: random.maybe(0.3, random.between(1, maxUses ?? 10)),
      delegationDepth: Math.max(0, delegationDepth - 1),
    },
  };
}

function noteGrant(scene, grant, { traceId } = {}) {
  scene.grants.push({ ...grant, expiresAt: grant.constraints.expiresAt, traceId });
  return scene.grants.at(-1);
}

export async function createGrant(scene, subject = scene.some(scene.agents)?.id, terms = undefined) {
  if (!subject) return;
  const { ok, body } = await scene.call('createGrant', scene.owner, {
    subject,
    capabilities: partOf(scene, EVERYTHING),
    constraints: { ...limits(scene), delegationDepth: scene.random.between(0, 4) },
    ...terms,
  });
  return ok ? noteGrant(scene, body) : undefined;
}

/** Without this, a run would soon have taken back so much that nothing got past the first check. */
export async function restock(scene) {
  const [subject] = scene.wanting;
  scene.wanting.delete(subject);
  if (scene.hasCeiling)
    scene.hasCeiling = !(await scene.call('setCeiling', scene.owner, { capabilities: null })).ok;
  await createGrant(scene, subject, { capabilities: EVERYTHING, constraints: { delegationDepth: 4 } });
  await openTurn(scene, subject);
}

export async function createAgent(scene) {
  const input = { id: scene.name('agent'), approval: scene.random.maybe(0.2, 'owner') };
  const { ok, body } = await scene.call('createAgent', scene.owner, input);
  if (!ok) return;
  scene.agents.push({ id: body.id });
  addKey(scene, body.id, body);
  await createGrant(scene, body.id, { constraints: { delegationDepth: 4 } });
}

export const holds = (turn, grant) => turn.by.agent === grant.subject && (turn.grant ?? grant) === grant;
const canPassOn = ({ constraints }) => constraints.delegationDepth > 0;

export async function delegate(scene, parent = undefined, turn = undefined, terms = undefined) {
  // Left to chance, chains would seldom grow past two links.
  const wantsDepth = scene.random.chance(0.5);
  parent ??= scene.some(scene.grants, (each) => canPassOn(each) && (!wantsDepth || each.parentId));
  parent ??= scene.some(scene.grants, canPassOn);
  const subject = scene.some(scene.agents)?.id;
  if (!parent || !subject) return;
  turn ??= scene.some(scene.turns, (each) => each.grant === parent);
  turn ??= await openTurn(scene, parent.subject, { grant: parent });
  if (!turn) return;
  const { ok, body } = await scene.use('createGrant', turn, { subject, ...childOf(scene, parent), ...terms });
  if (!ok) return;
  return openTurn(scene, subject, { grant: noteGrant(scene, body, turn) });
}

export async function spawn(scene, turn = undefined) {
  turn ??= await anyTurn(scene, (each) => reaches(each, 'agents', 'spawn'));
  if (!turn) return;
  const parent = scene.some(scene.grants, (each) => holds(turn, each) && canPassOn(each));
  const { ok, body } = await scene.use('createAgent', turn, {
    id: scene.name('kid'),
    ttlSeconds: scene.random.spread(10, 7200),
    grants: parent && [childOf(scene, parent)],
  });
  if (!ok) return;
  scene.agents.push({ id: body.id, expiresAt: body.expiresAt, paths: turn.paths, traceId: turn.traceId });
  addKey(scene, body.id, body);
  for (const grant of body.grants) noteGrant(scene, grant, turn);
}

export async function updateAgent(scene) {
  const approval = scene.random.pick(['auto', 'auto', 'owner']);
  const id = scene.some(scene.agents)?.id;
  if (id) await scene.call('updateAgent', scene.owner, { id, approval });
}

export async function createOwnerKey(scene) {
  const { ok, body } = await scene.call('createOwnerKey', scene.owner, { id: scene.workspace });
  if (ok) scene.keys.push({ token: body.key, by: { kind: 'owner', keyId: body.keyId } });
}

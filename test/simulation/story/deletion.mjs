// What becomes of a workspace after its last lists are read: a month passes, or it is deleted, or both.
import { createAgent, createGrant, spawn } from './authority.mjs';
import { putFile } from './files.mjs';
import { openSession, receive, send } from './mail.mjs';
import { isInFamily } from './scene.mjs';
import { probe, QUIET_MS } from './settle.mjs';
import { callTool } from './tools.mjs';
import { openTurn } from './turns.mjs';

const DAY_MS = 86_400_000;
const CLEANED_AFTER_MS = 30 * DAY_MS;
/** A deleted object refuses to be made again for a day. After that, only the care of its callers keeps it deleted. */
const UNMARKED_MS = 2 * DAY_MS;
const WORK = [send, send, receive, openTurn, openSession, putFile, callTool, createGrant, createAgent, spawn];

const sample = ({ random }, things, most) => things.filter(() => random.chance(most / things.length));

const useCredentials = (scene, test) =>
  Promise.all(
    [scene.keys, scene.turns, scene.devices]
      .flatMap((holders) => sample(scene, holders.filter(test), 3))
      .map((holder) => probe(scene, holder)),
  );

/** Uses the credentials of halted agents, and takes back again what has long ended. */
async function disturb(scene, { agents, sessions }) {
  const halted = agents.filter(({ status }) => status === 'halted');
  const isHalted = ({ by }) => by.agent && halted.some(({ id }) => isInFamily(by.agent, id));
  const ended = sessions.filter(({ endedAt }) => endedAt);
  const again = (op, ids) => sample(scene, ids, 3).map((id) => scene.call(op, scene.owner, { id }));
  const idsOf = (things) => things.map(({ id }) => id);
  await Promise.all([
    useCredentials(scene, isHalted),
    ...again('haltAgent', idsOf(halted)),
    ...again('revokeSession', idsOf(ended)),
    ...again(
      'revokeKey',
      scene.keys.filter(isHalted).map(({ by }) => by.keyId),
    ),
    ...again(
      'stopRun',
      scene.turns.map(({ traceId }) => traceId),
    ),
    ...sample(scene, ended, 3).map((session) => send(scene, { session })),
  ]);
}

async function letMonthPass(scene, { final }, beganMs) {
  const { caller, owner } = scene;
  await scene.sleep(beganMs + CLEANED_AFTER_MS - Date.now());
  caller.faults.start();
  await scene.sleep(final.endMs + CLEANED_AFTER_MS - Date.now());
  caller.faults.stop();
  await scene.sleep(UNMARKED_MS);
  const [agents, sessions] = [
    await caller.list('listAgents', owner),
    await caller.list('listSessions', owner),
  ];
  const atMs = Date.now();
  await disturb(scene, final);
  await scene.allFinished();
  await scene.sleep(QUIET_MS);
  return { atMs, agents, sessions, stored: await caller.findStored() };
}

async function deleteWorkspace(scene) {
  const { caller, random, admin, workspace: id } = scene;
  const remove = () => scene.call('deleteWorkspace', admin, { id, confirm: 'simulation' });
  caller.faults.start();
  for (let left = 12; left > 0; left--) scene.start(() => random.pick(WORK)(scene), random.spread(1, 2000));
  await scene.sleep(random.between(0, 300));
  let answer = await remove();
  // Half of the callers wait for the end, and the others leave it to the service.
  for (
    let left = random.pick([0, 20]);
    !answer.ok || (!answer.body.complete && left-- > 0);
    answer = await remove()
  )
    await scene.sleep(random.spread(500, 5000));
  await useCredentials(scene, () => true);
  await scene.allFinished();
  caller.faults.stop();
  await scene.sleep(UNMARKED_MS);
  const atMs = Date.now();
  await Promise.all([useCredentials(scene, () => true), probe(scene, scene.owner)]);
  await scene.sleep(QUIET_MS);
  return { atMs, workspaces: await caller.list('listWorkspaces', admin), stored: await caller.findStored() };
}

/** Its calls are kept apart, since the invariants of a living workspace rest on lists that are gone by its end. */
export async function epilogue(scene) {
  const { caller, random } = scene;
  const { history } = caller;
  const later = { calls: [], frames: [], startMs: Date.now() };
  caller.history = history.epilogue = later;
  if (history.seed % 2 === 1) later.month = await letMonthPass(scene, history, history.calls[0].startMs);
  if (history.seed % 2 === 0 || random.chance(0.2)) later.deletion = await deleteWorkspace(scene);
}

// Runs that spread across agents, and the stops and recalls that race them.
import { spawn } from './authority.mjs';
import { getFile } from './files.mjs';
import { ack, receive, reply, send } from './mail.mjs';
import { forget, useCredential, useGrants, useTurn } from './take-backs.mjs';
import { callTool, followUp } from './tools.mjs';
import { addKey, openTurn, pauseTurn, resumeTurn } from './turns.mjs';

const ofRun = (things, runId) => things.filter(({ traceId }) => traceId === runId);

/** Answers a message in a turn that it caused. */
export async function handleInTurn(scene, message = scene.some(scene.received)) {
  if (!message) return;
  const { sessionId, messageId, device } = message;
  const turn = await openTurn(scene, device.by.agent, { cause: { sessionId, messageId } });
  if (!turn) return;
  if (scene.random.chance(0.3)) await reply(scene, message, turn);
  await send(scene, { turn });
}

/** Sends, has the message taken, and has its recipient join. */
async function passOn(scene, turn) {
  const session = scene.some(scene.sessions, ({ from, approved }) => from === turn.by.agent && approved);
  await send(scene, { turn, session });
  await receive(scene, session?.to);
  await handleInTurn(scene, ofRun(scene.received, turn.traceId).at(-1));
}

async function grow(scene, runId) {
  const { random } = scene;
  for (let left = random.between(1, 5); left > 0; left--) {
    const turn = scene.some(ofRun(scene.turns, runId));
    if (!turn) return;
    const ways = {
      passOn: () => passOn(scene, turn),
      child: () => openTurn(scene, undefined, { parent: turn }),
      use: () => useTurn(scene, turn),
      spawn: () => spawn(scene, turn),
      delegate: () => useTurn(scene, turn, 'delegate'),
      call: () => scene.start(() => callTool(scene, turn, { name: random.maybe(0.5, 'slow') })),
      pause: () => pauseTurn(scene, turn),
    };
    await ways[
      random.weighted({ passOn: 4, child: 2, use: 2, spawn: 1, delegate: 1, call: 2, pause: 0.5 })
    ]();
  }
}

/** A session that is younger than the stop was on no list of those to tell. */
async function sendOnNewSession(scene, turn) {
  const to = scene.some(scene.agents)?.id;
  const { ok, body } = await scene.call('openSession', scene.owner, { from: turn.by.agent, to });
  if (!ok) return;
  scene.sessions.push({ ...body });
  await send(scene, { turn, session: scene.sessions.at(-1) });
}

function useMessage(scene, message) {
  return scene.random.pick([
    () => ack(scene, message, 'started'),
    () => reply(scene, message),
    () => handleInTurn(scene, message),
    () => receive(scene, message.device.by.agent),
  ])();
}

/** One of the things that a stop must refuse. */
function useRun(scene, runId) {
  const { random } = scene;
  const [turn, message, pause, kid, grant, key] = 'turns received pauses agents grants keys'
    .split(' ')
    .map((kind) => random.pick(ofRun(scene[kind], runId)));
  const task = random.pick(scene.tasks.filter((each) => each.turn.traceId === runId));
  const uses = [
    turn && (() => send(scene, { turn })),
    turn && (() => useTurn(scene, turn)),
    turn && (() => sendOnNewSession(scene, turn)),
    turn && (() => openTurn(scene, undefined, { parent: turn })),
    message && (() => useMessage(scene, message)),
    pause && (() => resumeTurn(scene, pause)),
    kid && (() => useCredential(scene, ({ agent }) => agent === kid.id)),
    grant && (() => useGrants(scene, (each) => each === grant)),
    key && (() => useTurn(scene, key)),
    task && (() => followUp(scene, task)),
  ];
  return random.pick(uses.filter(Boolean))?.();
}

function noteStopped(scene, runId) {
  for (const { id } of ofRun(scene.agents, runId)) scene.endFamily(id);
  for (const kind of ['turns', 'pauses', 'grants', 'keys'])
    scene.end(scene[kind], ({ traceId }) => traceId === runId);
}

export async function stopRun(scene) {
  const { random } = scene;
  // A message may be of a run that one request with a bare key began.
  const id = (random.maybe(0.2, random.recent(scene.received)) ?? (await openTurn(scene)))?.traceId;
  if (!id) return;
  await grow(scene, id);
  if (random.chance(0.3)) await scene.call('stopRun', scene.owner, { id, dryRun: true });
  const stop = async () => {
    const answer = await scene.call('stopRun', scene.owner, { id });
    // Some of the objects know by now, and others do not.
    if (answer.body.complete === false)
      await Promise.all(ofRun(scene.turns, id).map((turn) => sendOnNewSession(scene, turn)));
    return answer;
  };
  for (let left = 2; left > 0; left--) scene.start(() => useRun(scene, id), random.between(0, 200));
  const { ok } = await scene.race(stop, () => useRun(scene, id));
  if (random.chance(0.3)) await scene.call('stopRun', scene.owner, { id, dryRun: random.chance(0.3) });
  if (ok) noteStopped(scene, id);
}

export async function recallMessage(scene) {
  const { random } = scene;
  if (random.chance(0.7)) await send(scene);
  const { turn, input, sessionId } = scene.sent.findLast((sent) => sent.sessionId) ?? {};
  if (!sessionId) return;
  const { id: messageId, payload } = input.messages?.[0] ?? input;
  if (random.chance(0.5)) await receive(scene, payload.to);
  const holder = random.pick([scene.owner, turn]);
  await scene.race(
    () => scene.call('recallMessage', holder, { sessionId, messageId }),
    () => {
      const message = scene.received.findLast((each) => each.messageId === messageId);
      return message ? useMessage(scene, message) : receive(scene, payload.to);
    },
  );
}

async function sharedKey(scene) {
  const known = scene.keys.findLast(({ traceId }) => traceId);
  if (known && scene.random.chance(0.6)) return known;
  const id = scene.some(scene.agents)?.id;
  const { ok, body } = id ? await scene.call('createAgentKey', scene.owner, { id, sharedRun: true }) : {};
  return ok ? Object.assign(addKey(scene, id, body), { traceId: body.runId }) : undefined;
}

export async function restartKey(scene) {
  const key = await sharedKey(scene);
  if (!key) return;
  const { traceId } = key;
  await Promise.all([getFile(scene, key), callTool(scene, key), openTurn(scene, key.by.agent, { key })]);
  await grow(scene, traceId);
  const { ok, body } = await scene.race(
    () => scene.call('restartKey', scene.owner, { id: key.by.keyId }),
    () => (scene.random.chance(0.3) ? callTool(scene, key) : useRun(scene, traceId)),
  );
  if (!ok) return;
  noteStopped(scene, traceId);
  Object.assign(key, { traceId: body.runId, ended: false });
}

/** A run sends, reads a file and goes on, and the file is forgotten with recall. */
export async function recallReaders(scene) {
  const key = scene.random.chance(0.25) ? await sharedKey(scene) : undefined;
  const reader = await openTurn(scene, key?.by.agent, { key });
  if (!reader) return;
  await send(scene, { turn: reader });
  await getFile(scene, reader);
  if (!reader.paths) return;
  await grow(scene, reader.traceId);
  scene.start(() => useRun(scene, reader.traceId), scene.random.between(0, 300));
  const { body } = await forget(scene, reader.paths[0], true);
  await useRun(scene, reader.traceId);
  for (const runId of body.runs ?? []) noteStopped(scene, runId);
}

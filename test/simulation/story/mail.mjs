import { anyTurn, keyOf, reaches, turnOf } from './turns.mjs';

const DEVICES = ['laptop', 'server', 'phone'];
const OUTCOMES = { received: 2, started: 5, done: 6, busy: 1, unavailable: 1, failed: 0.5 };

export const inboxOf = (agent) => `messages/${agent.replaceAll('.', '/')}`;

function noteSession(scene, session) {
  if (!scene.sessions.some(({ id }) => id === session.id)) scene.sessions.push({ ...session });
}

export async function openSession(scene) {
  const { random } = scene;
  const [from, to] = [scene.some(scene.agents)?.id, scene.some(scene.agents)?.id];
  if (!from || !to) return;
  const expiresAt = random.maybe(0.25, scene.soon());
  const collaborationId = random.maybe(0.35, scene.some(scene.collaborations)?.id);
  const turn = random.chance(0.35) && (await turnOf(scene, from));
  const { ok, body } = turn
    ? await scene.use('openSession', turn, { to, expiresAt })
    : await scene.call('openSession', scene.owner, { from, to, expiresAt, collaborationId });
  if (ok) noteSession(scene, body);
  else if (body.error.code === 'collaboration_ended')
    scene.end(scene.collaborations, ({ id }) => id === collaborationId);
}

export async function approveSession(scene) {
  const session = scene.some(scene.sessions, ({ approved }) => !approved);
  if (session) session.approved = (await scene.call('approveSession', scene.owner, { id: session.id })).ok;
}

export async function createCollaboration(scene) {
  const input = { name: scene.name('project'), expiresAt: scene.random.maybe(0.3, scene.soon()) };
  const { ok, body } = await scene.call('createCollaboration', scene.owner, input);
  if (ok) scene.collaborations.push({ ...body });
}

/** A send, a batch or a request. What is not given is chosen. */
export async function send(scene, { turn, session, to } = {}) {
  const { random } = scene;
  const canReach = (agent) => !turn || reaches(turn, inboxOf(agent), 'send');
  if (!session && !to && random.chance(0.9))
    session = scene.some(
      scene.sessions,
      (each) => !turn || (each.from === turn.by.agent && canReach(each.to)),
    );
  to ??= session?.to ?? (scene.some(scene.agents, ({ id }) => canReach(id)) ?? scene.agents[0]).id;
  const isFit = (each) => reaches(each, inboxOf(to), 'send');
  turn ??= await (session ? turnOf(scene, session.from, isFit) : anyTurn(scene, isFit));
  if (!turn) return;

  const message = () => {
    const id = scene.name('m');
    return { id, payload: { id, from: turn.by.agent, to } };
  };
  const op = random.weighted({ send: 16, sendBatch: 2, request: 1 });
  const input = {
    ...(session && random.chance(0.8) ? { sessionId: session.id } : { to }),
    ...(op === 'sendBatch' ? { messages: Array.from({ length: random.between(2, 4) }, message) } : message()),
    ttlSeconds: random.maybe(0.1, random.spread(1, 600)),
    waitSeconds: op === 'request' ? random.between(0, 5) : undefined,
  };
  const sent = { op, turn, input };
  scene.sent.push(sent);
  const { ok, body } = await scene.use(op, turn, input);
  sent.sessionId = (body.items?.[0] ?? body).sessionId;
  if (ok) noteSession(scene, { id: sent.sessionId, from: turn.by.agent, to });
  else if (body.error.kind === 'route' && session) session.ended ||= body.error.code !== 'message_recalled';
  else if (body.error.kind === 'authority' && turn.reach) turn.ended ||= random.chance(0.5);
  else if (body.error.kind === 'unavailable')
    scene.start(() => sendAgain(scene, sent), random.spread(1, 5000));
}

export async function sendAgain(scene, sent = scene.random.recent(scene.sent)) {
  if (sent) await scene.call(sent.op, sent.turn, sent.input);
}

export async function registerDevice(scene, key, input) {
  const answer = await scene.use('registerDevice', key, input);
  const { token, error, route = error.details.route } = answer.body;
  const agent = scene.agents.find(({ id }) => id === key.by.agent);
  if (agent && route) agent.device = route.device;
  if (!answer.ok) return answer;
  const device = { token, by: { ...key.by, kind: 'device', route } };
  scene.devices.push(device);
  return { ...answer, device };
}

export async function deviceOf(scene, agent) {
  const known = scene.some(scene.devices, ({ by }) => by.agent === agent);
  const key = !known && (await keyOf(scene, agent));
  if (!key) return known;
  const { device = scene.random.pick(DEVICES) } = scene.agents.find(({ id }) => id === agent) ?? {};
  return (await registerDevice(scene, key, { device })).device;
}

export const otherDevice = (scene, { device }) =>
  scene.random.pick(DEVICES.filter((name) => name !== device));

const recipient = (scene) => {
  const { input } = scene.random.recent(scene.sent) ?? {};
  const last = scene.random.chance(0.7) && (input?.messages?.[0] ?? input)?.payload.to;
  return last || scene.some(scene.agents)?.id;
};

export async function receive(scene, agent = recipient(scene), device = undefined) {
  const { random } = scene;
  device ??= agent && (await deviceOf(scene, agent));
  if (!device) return;
  const { body } = await scene.use('receive', device, {
    max: random.between(1, 10),
    waitSeconds: random.maybe(0.15, random.between(1, 20)),
    ackSeconds: random.spread(1, 60),
  });
  for (const message of body.items ?? []) scene.received.push({ ...message, device });
}

/** Opens a socket, and hands each message that comes down it to `take`. */
export async function connect(scene, device, take, ackSeconds = scene.random.spread(1, 60)) {
  const { wire } = await scene.use('openSocket', device, { ackSeconds });
  if (!wire) return undefined;
  const socket = { wire, by: device.by };
  const note = (frame, sentMs) => scene.caller.history.frames.push({ by: device.by, frame, sentMs });
  socket.ack = (acks) => {
    const frame = { type: 'ack', acks, id: scene.name('frame') };
    note(frame, Date.now());
    wire.send(frame);
  };
  wire.onClose = () => (socket.ended = true);
  wire.onFrame = (frame, sentMs) => {
    note(frame, sentMs);
    if (frame.type === 'message') take({ ...frame.message, device, socket });
  };
  scene.sockets.push(socket);
  return socket;
}

export const done = ({ sessionId, messageId }) => ({ sessionId, messageId, outcome: 'done' });

/** What a receiver that works does with a message from its socket. */
export const acknowledge = (message) => message.socket.ack([done(message)]);

export async function openSocket(scene) {
  const agent = scene.some(scene.agents)?.id;
  const device = agent && (await deviceOf(scene, agent));
  if (device) await connect(scene, device, (message) => scene.received.push(message));
}

export function closeSocket(scene) {
  scene.some(scene.sockets)?.wire.close();
}

export async function ack(scene, message = scene.some(scene.received), outcome = undefined) {
  if (!message) return;
  const { random } = scene;
  const { device, socket } = message;
  const others = scene.received.filter((each) => !each.ended && each !== message && each.device === device);
  const acks = [message, ...others.slice(0, random.between(0, 3))].map((each) => {
    const said = outcome ?? random.weighted(OUTCOMES);
    each.ended ||= said !== 'received' && said !== 'started';
    const { sessionId, messageId } = each;
    const delaySeconds = said === 'busy' ? random.between(0, 20) : undefined;
    return { sessionId, messageId, outcome: said, delaySeconds, attempt: random.maybe(0.3, each.attempt) };
  });
  if (socket && !socket.ended) socket.ack(acks);
  else if ((await scene.use('ack', device, { acks })).code === 'invalid_credential')
    scene.end(scene.received, (each) => each.device === device);
}

export async function reply(scene, message = scene.random.recent(scene.received), turn = undefined) {
  if (!message) return;
  const { sessionId, messageId, sender, device } = message;
  turn ??= await turnOf(scene, device.by.agent, (each) => reaches(each, inboxOf(sender), 'reply'));
  if (turn) await scene.use('reply', turn, { sessionId, messageId, payload: scene.name('answer') });
}

export async function getDelivery(scene) {
  const { sessionId, messageId } = scene.random.recent(scene.received) ?? {};
  const waitSeconds = scene.random.maybe(0.2, 5);
  if (sessionId) await scene.call('getDelivery', scene.owner, { sessionId, messageId, waitSeconds });
}

/** One of the things that a session's ending must stop. */
export function useSession(scene, session) {
  const message = scene.random.recent(scene.received.filter(({ sessionId }) => sessionId === session.id));
  switch (scene.random.weighted({ send: 3, receive: 2, start: message ? 3 : 0, reply: message ? 1 : 0 })) {
    case 'send':
      return send(scene, { session });
    case 'receive':
      return receive(scene, session.to);
    case 'start':
      return ack(scene, message, 'started');
    default:
      return reply(scene, message);
  }
}

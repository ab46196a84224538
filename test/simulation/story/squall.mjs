import { createGrant, EVERYTHING } from './authority.mjs';
import { acknowledge, connect, registerDevice } from './mail.mjs';
import { addKey } from './turns.mjs';

/** Longer than an outage or a delay. */
const CLEAR_MS = 60_000;
const MESSAGES = 6;
/** Longer than the whole squall and the wait after it, so that no ack deadline can make up for a lost wake-up. */
const ACK_SECONDS = 3600;
const WAIT_MS = 2 * 60_000;

/**
 * A new agent mails itself while many calls and answers are lost. Then the faults stop, and nobody does anything more
 * than acknowledge what comes down a socket that was open all along.
 */
export async function squall(scene) {
  const { caller, owner, random } = scene;
  await scene.sleep(CLEAR_MS);
  await scene.call('setCeiling', owner, { capabilities: null });
  const { body } = await scene.call('createAgent', owner, { id: scene.name('agent') });
  const { id: agent } = body;
  const key = addKey(scene, agent, body);
  await createGrant(scene, agent, { capabilities: EVERYTHING, constraints: {} });
  const { body: opened } = await scene.call('openTurn', key, {});
  const turn = { token: opened.token, by: { ...key.by, kind: 'turn', turnId: opened.id } };
  const { device } = await registerDevice(scene, key, {});
  await connect(scene, device, acknowledge, ACK_SECONDS);
  const { body: session } = await scene.call('openSession', owner, { from: agent, to: agent });

  caller.faults.start({ drop: 0.1, lostAnswer: 0.25 });
  for (let left = MESSAGES; left > 0; left--) {
    const id = scene.name('m');
    const input = { sessionId: session.id, id, payload: { id, from: agent, to: agent } };
    scene.start(() => scene.call('send', turn, input), random.between(0, 600));
  }
  await scene.allFinished();
  await scene.sleep(random.between(0, 300));
  caller.faults.stop();
  caller.history.squall = { sessionId: session.id, endMs: Date.now() };
  await scene.sleep(WAIT_MS);
}

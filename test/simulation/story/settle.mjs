import { acknowledge, connect, done, registerDevice } from './mail.mjs';
import { squall } from './squall.mjs';

/** Longer than any backoff, ack deadline or delayed call, taken together. */
export const QUIET_MS = 12 * 60_000;

const AUDIT_LAG_MS = 5000;

const PROBES = { owner: 'listBars', key: 'openTurn', turn: 'getReach', device: 'ack' };

/** Shows whether a credential still works, and takes no mail. */
export function probe(scene, holder) {
  const op = PROBES[holder.by.kind];
  return scene.call(
    op,
    holder,
    op === 'ack' ? { acks: [done({ sessionId: 'ses_0', messageId: 'm0' })] } : {},
  );
}

/** Nobody has asked again, so these take-backs had to finish by themselves. */
function probeIncomplete(scene) {
  const { calls } = scene.caller.history;
  const isTakeBack = ({ op }) => op === 'revokeKey' || op === 'haltAgent';
  const lastOf = new Map(calls.filter(isTakeBack).map(({ input, body }) => [input.id, body]));
  const isOwed = ({ by }) => [by.keyId, by.agent].some((id) => lastOf.get(id)?.complete === false);
  const holders = [scene.turns, scene.devices].flatMap((all) => all.filter(isOwed).slice(-3));
  return Promise.all(holders.map((holder) => probe(scene, holder)));
}

/** Gives an agent a receiver that works, on the device that it has now. It answers with a way to take waiting mail. */
async function attend(scene, agent) {
  const { body } = await scene.call('createAgentKey', scene.owner, { id: agent });
  const key = { token: body.key, by: { kind: 'key', agent, keyId: body.keyId } };
  if (!body.key) return undefined;
  let answer = await registerDevice(scene, key, {});
  if (answer.code === 'conflict')
    answer = await registerDevice(scene, key, { device: answer.body.error.details.route.device });
  const { device } = answer;
  if (!device) return undefined;
  // A socket never asks, so only this kind of receiver shows that no wake-up was lost.
  if (scene.random.chance(0.5)) {
    await connect(scene, device, acknowledge);
    return undefined;
  }
  return async () => {
    for (;;) {
      const { items = [] } = (await scene.call('receive', device, { max: 100 })).body;
      if (items.length === 0) return;
      await scene.call('ack', device, { acks: items.map(done) });
    }
  };
}

/** With the faults over, removes every honest reason for mail to wait, waits, and reads how everything ended. */
export async function settle(scene) {
  const { caller, owner } = scene;
  const list = (name, input) => caller.list(name, owner, input);
  const closeSockets = () => scene.sockets.splice(0).forEach(({ wire }) => wire.close());
  closeSockets();
  await squall(scene);
  closeSockets();
  await scene.sleep(QUIET_MS);
  caller.history.calmMs = Date.now();
  await probeIncomplete(scene);

  for (const { id } of (await list('listAgents')).filter(({ status }) => status === 'suspended'))
    await scene.call('resumeAgent', owner, { id });
  for (const { id } of await list('listSessions', { status: 'pending', approved: false }))
    await scene.call('approveSession', owner, { id });
  const polls = [];
  for (const { id } of (await list('listAgents')).filter(({ status }) => status === 'active'))
    polls.push(await attend(scene, id));
  for (let round = 0; round < 2; round++) {
    await scene.sleep(QUIET_MS);
    for (const poll of polls) await poll?.();
  }

  const sessions = await list('listSessions');
  const deliveries = [];
  for (const { id } of sessions) deliveries.push(...(await list('listDeliveries', { sessionId: id })));
  const [agents, grants] = [await list('listAgents'), await list('listGrants')];
  const [upstreams, bars] = [await list('listUpstreams'), await list('listBars')];
  const receipts = {};
  for (const { id } of scene.tasks)
    receipts[id] = (await list('listTaskReceipts', { id })).map((each) => each.id);
  const endMs = Date.now();
  await scene.sleep(AUDIT_LAG_MS);
  caller.history.final = {
    endMs,
    agents,
    grants,
    sessions,
    deliveries,
    receipts,
    upstreams,
    bars,
    audit: await list('listAudit'),
  };
}

// How much an object reads at once as its load grows, and whether every object goes to sleep afterwards.
import { setTimeout as sleep } from 'node:timers/promises';
import { bundle, fill, settle, startLeasehold } from './rig.mjs';

const MIB = 1024 * 1024;
const SESSIONS = 2000;
/** The runtime puts an object away after 10 idle seconds, unless something keeps it awake. */
const IDLE_MS = 25_000;

export async function footprint({ report }) {
  const leasehold = await startLeasehold(await bundle('probed.worker.mjs'));
  const probe = async () => (await fetch(`${leasehold.url}/probe`)).json();
  const { owner, turn, device, session } = await leasehold.pair();
  const drain = async (count) => {
    for (let left = count; left > 0;) {
      const { items } = await device.receive({ max: 100, waitSeconds: 10 });
      await device.ack({
        acks: items.map(({ sessionId, messageId }) => ({ sessionId, messageId, outcome: 'done' })),
      });
      left -= items.length;
    }
  };
  async function measure(what, work) {
    await probe();
    await work();
    await settle(owner);
    report(
      `Most that an object reads at once, ${what}, MiB`,
      (await probe()).mostBytesAtOnce / MIB,
      { most: 8 },
      'send, receive, list, revoke, audit',
    );
  }

  for (const waiting of [1000, 10_000]) {
    await measure(`${waiting} waiting`, async () => {
      const sessionId = await session();
      await fill(turn, sessionId, waiting, 'x'.repeat(40_000));
      await drain(300);
      await owner.listDeliveries({ sessionId, limit: 1000, include: 'payload' });
      await owner.untilComplete('revokeSession', { id: sessionId });
    });
  }

  const sessions = [];
  await measure(`${SESSIONS} sessions`, async () => {
    const { id: collaborationId } = await owner.createCollaboration({ name: 'many' });
    while (sessions.length < SESSIONS) {
      const { id } = await owner.openSession({ from: 'alice', to: 'bob', collaborationId });
      await fill(turn, id, 1);
      sessions.push(id);
    }
    await drain(SESSIONS / 2);
    await owner.listSessions({ limit: 1000 });
    await owner.untilComplete('revokeCollaboration', { id: collaborationId });
  });

  await sleep(IDLE_MS);
  const { rings, timers } = await probe();
  for (const id of sessions) await owner.getSession({ id });
  // An object that was put away opens its database again when it is next asked for. One more does: the authority.
  const awake = SESSIONS + 1 - (await probe()).opened;
  report(
    'Objects left awake',
    awake,
    { least: 0, most: 0 },
    `in ${IDLE_MS / 1000} idle seconds, ${rings} alarms rang and ${timers} timers were left`,
  );
  await leasehold.stop();
}

// On a real server, where an object costs a fraction of what it does under the test runner.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { serve } from '../../support/server.ts';

const SESSIONS = 1000;
const WIDTH = 10;

let server: Awaited<ReturnType<typeof serve>>;
beforeEach(async () => void (server = await serve()));
afterEach(() => server.stop());

const together = (work: () => Promise<void>) => Promise.all(Array.from({ length: WIDTH }, work));

test.each([
  ['a collaboration revoke', 'collaboration_ended', 'collaboration_ended'],
  ['a halt', 'not_found', 'route_lease_revoked'],
])(
  'once %s of 1,000 sessions is complete none carries a message, though more were being opened',
  async (how, whenOpening, whenSending) => {
    const owner = await server.workspace();
    const sender = server.as((await owner.createAgent({ id: 'planner' })).key);
    const recipient = server.as((await owner.createAgent({ id: 'reviewer' })).key);
    await owner.createGrant({
      subject: 'planner',
      capabilities: [{ resource: 'messages/reviewer', actions: ['send'] }],
    });
    await recipient.registerDevice();
    const turn = server.as((await sender.openTurn({ ttlSeconds: 3600 })).token);
    const collaborationId = (await owner.createCollaboration({ name: 'launch' })).id;
    const end = (): Promise<{ complete: boolean }> =>
      how === 'a halt'
        ? owner.haltAgent({ id: 'reviewer' })
        : owner.revokeCollaboration({ id: collaborationId });

    let [count, dropped] = [0, 0];
    let ending: ReturnType<typeof end> | undefined;
    await together(async () => {
      for (;;) {
        const opened = await owner
          .openSession({ from: 'planner', to: 'reviewer', collaborationId })
          .catch((error) => error);
        // A busy machine may drop a connection. The session may exist all the same, so the list is what is checked.
        if (opened.code === 'unavailable' && ++dropped < SESSIONS) continue;
        if (!opened.id) return expect(opened.code).toBe(whenOpening);
        if (++count === SESSIONS) ending = end();
        if (count <= 25) await turn.send({ sessionId: opened.id, payload: count });
      }
    });
    let answer = await ending!;
    while (!answer.complete) answer = await sleep(200).then(end);

    expect(answer).toMatchObject({ stopped: 25, exposed: 0, delivered: 0 });
    const all: string[] = [];
    for await (const { id } of owner.paginate('listSessions', { limit: 1000 })) all.push(id);
    expect(all.length).toBeGreaterThan(SESSIONS);
    await together(async () => {
      for (let sessionId = all.pop(); sessionId; sessionId = all.pop())
        await expect(turn.send({ sessionId, payload: 0 })).rejects.toMatchObject({ code: whenSending });
    });
  },
  1_200_000,
);

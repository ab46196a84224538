// For a longer run: CRASHES=100 npm run test:slow -- crashes
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { verifyAudit } from '../../src/client/index.ts';
import { SECRETS } from '../support/server.ts';
import { crashableServer, lastingUpstream } from './crashable.ts';
import { approvals, doom, files, type Load, messages, toolCalls } from './loads.ts';

const CRASHES = Number(process.env.CRASHES ?? 10);

test(
  `kill -9 ${CRASHES} times under mixed load loses nothing acknowledged and revives nothing`,
  { timeout: 300_000 + CRASHES * 30_000 },
  async () => {
    const [server, upstream] = [await crashableServer(), await lastingUpstream()];
    await server.start();
    const { ownerKey } = await server.as(SECRETS.ADMIN_KEY).createWorkspace({ name: 'crashes' });
    const owner = server.as(ownerKey);
    await owner.putUpstream({ name: 'up', url: upstream.url });
    const scene = { ...server, owner, upstream };
    const kinds = [messages, toolCalls, approvals, files];
    const loads: Load[] = await Promise.all(kinds.map((kind) => kind(scene)));
    const takenBack = [];

    for (let crash = 0; crash < CRASHES; crash++) {
      const doomed = await doom(scene, `doomed${crash}`);
      const before = loads.map((load) => load.acknowledged());
      let isKilled = false;
      const running = Promise.all(
        loads
          .flatMap((load) => load.steps)
          .map(async (step, lane) => {
            try {
              for (let n = 0; ; n++) await step(`${crash}-${lane}-${n}`);
            } catch (thrown) {
              if (!isKilled || (thrown as Error).name === 'AssertionError') throw thrown;
            }
          }),
      );
      const isUnderWay = () => loads.every((load, n) => load.acknowledged() > before[n]!);
      await Promise.race([running, vi.waitUntil(isUnderWay, { timeout: 60_000, interval: 5 })]);
      await sleep((crash * 37) % 150);

      const answers = await doomed.takeBack();
      isKilled = true;
      await server.kill();
      await running;
      expect(answers).toMatchObject([{ complete: true, stopped: 1 }, { complete: true }, { complete: true }]);
      takenBack.push(doomed);
      await server.start();
      for (const load of loads) await load.afterRestart?.();
    }

    // Events reach the log about a second after their object is back.
    await vi.waitFor(
      async () => {
        const events = [];
        for await (const event of owner.paginate('listAudit', { limit: 1000 })) events.push(event);
        for (const load of loads) await load.check(events);
      },
      { timeout: 120_000, interval: 1000 },
    );
    for (const doomed of takenBack) await doomed.check();
    const log = await fetch(`${server.url}/v1/audit/export`, {
      headers: { authorization: `Bearer ${ownerKey}` },
    });
    expect(await verifyAudit(await log.text(), await owner.getPublicKeys())).toMatchObject({ ok: true });
    console.info(
      `Acknowledged: ${loads.map((load, n) => `${load.acknowledged()} ${kinds[n]!.name}`).join(', ')}`,
    );
  },
);

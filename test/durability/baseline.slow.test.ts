// What has ended stops costing: on a real server, restarted with its clock further on each time.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveAt } from './shifted.ts';

const COUNT = 1000;
const WIDTH = 10;
const DAY = 86_400_000;
const KiB = 1024;

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 300_000, interval: 1000 });
const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);

async function mapSome<Item, Value>(items: Item[], work: (item: Item) => Promise<Value>) {
  const values: Value[] = [];
  for (let at = 0; at < items.length; at += WIDTH)
    values.push(...(await Promise.all(items.slice(at, at + WIDTH).map(work))));
  return values;
}

test(
  'storage returns to its baseline after 1,000 spawned agents and their sessions have ended and aged',
  { timeout: 900_000 },
  async () => {
    const [folder, startMs] = [mkdtempSync(join(tmpdir(), 'leasehold-baseline-')), Date.now()];
    let server = await serveAt(startMs, folder);
    onTestFinished(async () => {
      await server.stop();
      rmSync(folder, { recursive: true });
    });
    const owner = await server.workspace();
    const { id: workspace } = await owner.getWorkspace();
    const boss = server.as((await owner.createAgent({ id: 'boss' })).key);
    const capabilities = [{ resource: 'messages/boss', actions: ['send' as const] }];
    await owner.createGrant({ subject: 'boss', capabilities: [{ resource: 'agents', actions: ['spawn'] }] });
    const { id: parentId } = await owner.createGrant({
      subject: 'boss',
      capabilities,
      constraints: { delegationDepth: 1 },
    });
    await boss.registerDevice();
    await owner.putFile({ path: 'plan.txt', content: 'Spawn a thousand.' });
    const turn = server.as((await boss.openTurn({ ttlSeconds: 3600 })).token);

    const lasting = async () => ({
      authority: await server.stored('AUTHORITY', workspace),
      directory: await server.stored('DIRECTORY', workspace),
      files: await server.stored('FILES', workspace),
      ledger: await server.stored('LEDGER', workspace),
      agent: await server.stored('AGENT', workspace, 'boss'),
      inbox: await server.stored('INBOX', workspace, 'boss'),
    });
    await eventually(async () => expect((await lasting()).ledger).toBeGreaterThan(0));
    const baseline = await lasting();

    const made = await mapSome(
      Array.from({ length: COUNT }, (_, n) => n),
      async (n) => {
        const { id, key } = await turn.createAgent({
          id: `worker-${n}`,
          grants: [{ parentId, capabilities }],
        });
        const { sessionId } = await server.as(key).send({ to: 'boss', payload: n });
        await turn.untilComplete('haltAgent', { id });
        return [
          ['AGENT', id],
          ['INBOX', id],
          ['SESSION', sessionId],
        ] as const;
      },
    );
    const ended = async () =>
      sum(await mapSome(made.flat(), ([binding, id]) => server.stored(binding, workspace, id)));
    const peak = { ended: await ended(), ...(await lasting()) };
    expect(peak.ended).toBeGreaterThan(COUNT * 200 * KiB);

    async function restartAfter(days: number) {
      await server.stop();
      server = await serveAt(startMs + days * DAY, folder);
      await lasting();
      return server.as(owner.token);
    }

    const later = await restartAfter(31);
    await eventually(async () => {
      const uncleaned = [];
      for await (const { id, cleanedAt } of later.paginate('listAgents', { limit: 1000 }))
        if (!cleanedAt) uncleaned.push(id);
      expect(uncleaned).toEqual(['boss']);
    });

    await restartAfter(125);
    await eventually(async () => expect(await ended()).toBe(0));
    // Each agent's id stays taken, an inbox remembers its latest endings, and the log knows its latest sources.
    const allowed = {
      authority: 64 * KiB,
      directory: 0,
      files: 0,
      ledger: 32 * KiB,
      agent: 0,
      inbox: 112 * KiB,
    };
    await vi
      .waitFor(
        async () => {
          const now = await lasting();
          for (const [name, more] of Object.entries(allowed) as [keyof typeof now, number][])
            expect(now[name], name).toBeLessThanOrEqual(baseline[name] + more);
        },
        { timeout: 60_000, interval: 1000 },
      )
      .finally(async () => console.log(JSON.stringify({ baseline, peak, end: await lasting() })));
  },
);

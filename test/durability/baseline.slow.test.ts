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

const bytesOf = (objects: Record<string, { bytes: number }>) =>
  sum(Object.values(objects).map(({ bytes }) => bytes));

/** The log's index drops what was deleted as it merges, in its own time. */
const isSearchIndex = (table: string) => table.startsWith('block_terms_');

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
    await eventually(async () => expect((await lasting()).ledger.bytes).toBeGreaterThan(0));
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
      sum(
        await mapSome(
          made.flat(),
          async ([binding, id]) => (await server.stored(binding, workspace, id)).bytes,
        ),
      );
    expect(await ended()).toBeGreaterThan(COUNT * 200 * KiB);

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
    // Each agent's id stays taken, and an inbox remembers its latest endings. Nothing else has more rows than it had.
    const lastingTables = { retired_agents: COUNT, ended_sessions: COUNT };
    await vi.waitFor(
      async () => {
        const now = Object.entries(await lasting()) as [keyof typeof baseline, typeof baseline.agent][];
        const grown = now.flatMap(([name, { rows }]) =>
          Object.entries(rows).filter(
            ([table, count]) => count > baseline[name].rows[table]! && !isSearchIndex(table),
          ),
        );
        expect(Object.fromEntries(grown)).toEqual(lastingTables);
      },
      { timeout: 30_000, interval: 1000 },
    );
    expect(bytesOf(await lasting()) - bytesOf(baseline)).toBeLessThan((COUNT * KiB) / 2);
  },
);

// Data that a release stored must open, whole, in every later one. write-data-folder.mjs made these folders.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { verifyAudit, verifyReceipts } from '../../src/client/index.ts';
import { accept, caller, departed, mentions, receiptOf, refusal, result } from '../mcp/caller.ts';
import { reopen } from './reopen.ts';

const RELEASED = 'test/durability/released';
const MINUTE = 60_000;

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

const codeOf = (call: Promise<unknown>) =>
  call.then(
    () => 'allowed',
    ({ code }) => code,
  );

describe.each(readdirSync(RELEASED))('the data of %s', (name) => {
  const release = JSON.parse(gunzipSync(readFileSync(join(RELEASED, name))).toString());
  const { credentials, facts, answers } = release;
  let server: Awaited<ReturnType<typeof reopen>>;

  const as = (who: string) => server.as(credentials[who]);
  const mcp = (who: string) => caller((init) => fetch(`${server.url}/mcp/jobs`, init), credentials[who]);
  const get = (path: string, who = 'owner') =>
    fetch(`${server.url}/${path}`, { headers: { authorization: `Bearer ${credentials[who]}` } });
  const cancels = () => server.upstream.heard('tasks/cancel').map(({ taskId }) => taskId);
  const verifyLog = async (who: string) =>
    verifyAudit(await (await get('v1/audit/export', who)).text(), await as(who).getPublicKeys());

  describe('at rest, and opened a minute later', () => {
    const { sessionId } = facts;
    beforeAll(async () => void (server = await reopen(release, MINUTE)));
    afterAll(() => server.stop());

    // First, since the others change what it reads.
    test('reads as it did', async () => {
      for (const [path, before] of Object.entries<any>(answers)) {
        const now: any = await (await get(`v1/${path}`)).json();
        // Answers may gain fields, and the log may gain events.
        if (path.startsWith('audit')) now.items.length = before.items.length;
        expect(now, path).toMatchObject(before);
        expect(before.items ?? before.capabilities, path).not.toEqual([]);
      }
    });

    test('delivers what waited, takes acks for what a poll had in flight, and numbers on', async () => {
      expect((await as('device').receive({ senders: ['planner'], waitSeconds: 30 })).items).toMatchObject([
        { messageId: 'waiting', payload: { text: 'still here, 日本語' } },
      ]);
      await as('device').ack({ acks: [{ sessionId, messageId: 'in-flight', outcome: 'done' }] });
      await as('reviewer').reply({ sessionId, messageId: 'started', payload: 'finished' });
      const deliveries = ['in-flight', 'started'].map((messageId) =>
        as('turn').getDelivery({ sessionId, messageId }),
      );
      expect(await Promise.all(deliveries)).toMatchObject([
        { state: 'runtime_acked', attempts: 1 },
        { state: 'runtime_acked', attempts: 1, reply: { payload: 'finished' } },
      ]);
      expect(await as('turn').send({ sessionId, id: 'answered', payload: { ask: 1 } })).toMatchObject({
        duplicate: true,
        seq: 1,
      });
      expect(await as('turn').send({ sessionId, payload: 'new' })).toMatchObject({ seq: 5 });
    });

    test('has owner keys that are owners, and lists what they made as partial', async () => {
      const { keyId, role } = await as('owner').getWorkspace();
      const planner = await as('owner').identifyKey({ key: credentials.planner });
      expect([role, planner.role]).toEqual(['owner', null]);
      const made = await as('owner').getKeyMade({ id: keyId });
      expect(made).toMatchObject({ partial: true, liveKeys: expect.arrayContaining([planner.id]) });
      const fresh = await as('owner').createAgentKey({ id: 'planner' });
      expect(await as('owner').getKeyMade({ id: fresh.keyId })).toMatchObject({ partial: false });
    });

    test('resumes a paused turn', async () => {
      expect(await as('planner').openTurn({ resume: facts.pauseId })).toMatchObject({ purpose: 'later' });
    });

    test.for([
      ['cafe', 'Product/plan.md', 'café'],
      ['résumé', 'Old/utf-16le.txt', 'Le résumé est prêt'],
      ['Größe', 'Old/utf-16be.txt', 'Die Größe stimmt'],
      ['brûlée', 'Old/windows-1252.txt', 'pour ma'],
      ['sœur', 'Old/windows-1252.txt', 'pour ma'],
    ])('finds %s in %s', async ([query, path, words]) => {
      const { items } = await as('turn').search({ query: query! });
      expect(items).toMatchObject([{ path }]);
      expect(JSON.stringify(items)).toContain(words);
    });

    test('gives back the bytes of files that are not UTF-8', async () => {
      for (const [path, base64] of Object.entries(facts.encoded))
        expect(Buffer.from(await (await get(`v1/files/${path}`)).arrayBuffer()).toString('base64')).toBe(
          base64,
        );
    });

    test('follows an open task to its end, and answers an input round once, on the old budget', async () => {
      const [{ task, requestState, budgetId }, { upstream }] = [facts, server];
      upstream.finish('done');
      const last = result(await mcp('worker').poll(task));
      expect([last.status, upstream.heard('tasks/get')]).toMatchObject(['completed', [{ taskId: 'open' }]]);
      expect(upstream.log.at(-1)!.headers).toMatchObject({ 'x-api-key': 'example' });
      const trail = { receipts: [task, last].map(receiptOf), closing: last._meta['leasehold/closing'] };
      expect(await verifyReceipts(trail, await as('owner').getPublicKeys())).toMatchObject({
        ok: true,
        closed: true,
        meter: { cost: 2 },
      });

      const answer = () =>
        mcp('worker').call('ask', {}, { requestState, inputResponses: accept('this one') });
      expect(mentions(result(await answer()), 'this one')).toBe(true);
      refusal(await answer(), 'task_unknown');
      expect((await as('owner').getGrant({ id: budgetId })).remaining.budget).toBe(6);
    });

    test('gives its upstream the default settings, and can pin it and take back a call to it', async () => {
      const [owner, { upstream }] = [as('owner'), server];
      const { url, ...settings } = await owner.getUpstream({ name: 'jobs' });
      expect(settings).toMatchObject({
        pin: false,
        checkArguments: true,
        identify: false,
        timeoutSeconds: 60,
      });
      upstream.tools.slow = upstream.hold;
      const { key, keyId } = await owner.createAgentKey({ id: 'worker' });
      await owner.putUpstream({ name: 'jobs', url, pin: true });
      const answer = caller((init) => fetch(`${server.url}/mcp/jobs`, init), key).call('slow');
      await eventually(() => expect(upstream.running).toHaveLength(1));
      expect(await owner.revokeKey({ id: keyId })).toMatchObject({ complete: true, calls: 1 });
      departed(await answer, 'invalid_credential');
    });

    test('sends the cancel that it owed an upstream', async () => {
      await eventually(() => expect(cancels()).toContain('owed'));
      expect(cancels().filter((id) => ['open', 'untrusted'].includes(id))).toEqual([]);
    });

    test('refuses what it refused, spends what was left, and continues its log', async () => {
      expect([
        await codeOf(as('turn').send({ sessionId: facts.revokedSessionId, payload: 1 })),
        await codeOf(as('turn').send({ to: 'guarded', payload: 1 })),
        await codeOf(as('halted').openTurn()),
        await codeOf(as('reader').send({ sessionId, payload: 1 })),
        await codeOf(as('guarded').send({ to: 'reviewer', payload: facts.untrusted })),
        await codeOf(as('scout').send({ to: 'reviewer', payload: 'second of two' })),
        await codeOf(as('scout').send({ to: 'reviewer', payload: 'third' })),
      ]).toEqual([
        'collaboration_ended',
        'collaboration_ended',
        'invalid_credential',
        'lineage_erased',
        'flow_ceiling_exceeded',
        'allowed',
        'grant_exhausted',
      ]);

      const ofScout = { agent: 'planner.scout', code: 'grant_exhausted' } as const;
      await eventually(async () => expect((await as('owner').listAudit(ofScout)).items).toHaveLength(1));
      expect(await verifyLog('owner')).toMatchObject({ ok: true });
    });
  });

  describe('cut short, and opened when its holds and deadlines have run out', () => {
    const { unacked, stranded, doomedSessionId, borrowedTaskId, heldGrantId } = facts.interrupted;
    beforeAll(async () => void (server = await reopen(release, 20 * MINUTE)));
    afterAll(() => server.stop());

    test('carries each take-back to the objects that had not heard of it', async () => {
      await eventually(async () =>
        expect({
          grant: await codeOf(as('ungranted').getReach()),
          suspension: await codeOf(as('suspended').getReach()),
          key: await codeOf(as('keyless').getReach()),
          task: await as('second').getTask({ id: borrowedTaskId }),
          message: await as('second').getDelivery({ sessionId: doomedSessionId, messageId: 'stopped' }),
          cancels: cancels(),
        }).toMatchObject({
          grant: 'turn_ended',
          suspension: 'turn_ended',
          key: 'turn_ended',
          task: { status: 'cancelled', reason: 'ancestor_revoked' },
          message: { state: 'revoked', attempts: 0 },
          cancels: expect.arrayContaining(['borrowed']),
        }),
      );
    });

    test('delivers again what a poll never acked', async () => {
      expect((await as('receiving').receive({ waitSeconds: 60 })).items).toMatchObject([
        { messageId: unacked.messageId, payload: 'again', attempt: 2 },
      ]);
    });

    test('ends the session that had not heard of a move, and reaches the new device', async () => {
      const { sessionId, messageId } = stranded;
      await eventually(async () =>
        expect(await as('second').getDelivery({ sessionId, messageId })).toMatchObject({
          reason: 'route_moved',
        }),
      );
      await eventually(() => as('sender').send({ to: 'mover', id: 'after', payload: 1 }));
      expect((await as('moved').receive({ waitSeconds: 60 })).items).toMatchObject([{ messageId: 'after' }]);
    });

    test('keeps the hold of a call whose outcome it never learned', async () => {
      const remaining = async () => (await as('second').getGrant({ id: heldGrantId })).remaining;
      expect(await remaining()).toMatchObject({ uses: 2, budget: 9 });
      result(await mcp('caller').call('echo'));
      expect(await remaining()).toMatchObject({ uses: 1, budget: 8 });
    });

    test('logs the events that had not reached the ledger', async () => {
      const logged = async (type: any) => (await as('second').listAudit({ type })).items.length;
      const types = ['grant.revoke', 'agent.suspend', 'key.revoke', 'collaboration.revoke', 'device.move'];
      await eventually(async () => expect(await Promise.all(types.map(logged))).toEqual([2, 1, 1, 1, 1]));
      expect(await verifyLog('second')).toMatchObject({ ok: true });
    });
  });
});

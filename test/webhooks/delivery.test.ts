import { runInDurableObject } from 'cloudflare:test';
import { expect, it } from 'vitest';
import { Ledger } from '../../durable-objects/ledger/ledger.ts';
import { RETRIES_AT_ONCE } from '../../durable-objects/ledger/webhook-jobs.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { DAY, eventsOf, feed, ledgerOf, many } from '../durable-objects/ledger/log.ts';
import { alarmOf, hasStorage, intercept, ring, skip, sql, stubOf } from '../support/faults.ts';
import { as, env, refused, workspace, type Workspace } from '../support/world.ts';
import { endpoint, eventually, held, hookOf, useEndpoints, verify } from './endpoint.ts';

useEndpoints();

const happen = (w: Workspace, ...resources: string[]) =>
  feed(
    w,
    resources.map((resource) => ({ type: 'test.event', resource })),
  );

async function later(w: Workspace, ms: number) {
  skip(ms);
  await ring(ledgerOf(w));
}

it('posts each event from now on, signed and in order, across blocks, and then sets no alarm', async () => {
  const w = await workspace();
  await happen(w, 'before');
  skip(10);
  const hook = await hookOf(w);
  await feed(w, [{ type: 'test.event', resource: 'decided before, shipped after', atMs: Date.now() - 1000 }]);
  const names = many(60, (n) => `r${n}`);
  await feed(
    w,
    names.map((resource) => ({ type: 'test.event', resource, details: { pad: 'x'.repeat(4000) } })),
  );
  await hook.hears(...names);

  const log = await eventsOf(w, { type: 'test.event' });
  expect(hook.attempts.map((attempt) => verify(hook.secret, attempt))).toEqual(
    log.slice(2).map((data) => ({ type: data.type, timestamp: data.at, data, text: expect.any(String) })),
  );
  expect(new Set(hook.attempts.map(({ headers }) => headers['webhook-id'])).size).toBe(60);
  skip(2000);
  await ring(stubOf(env.AUTHORITY, w.id));
  await hook.shows({ status: 'active', behind: 0, lastDeliveredAt: expect.any(String) });
  await later(w, 60_000);
  // What is left is the pruning of the log.
  expect(await alarmOf(ledgerOf(w))).toBeGreaterThan(Date.now() + 80 * DAY);
  expect((await eventsOf(w)).filter(({ type }) => type.startsWith('webhook.'))).toHaveLength(1);
});

it('posts only what matches every filter', async () => {
  const w = await workspace();
  const hook = await hookOf(w, undefined, { types: ['a.b', 'c.d'], kinds: ['route'], outcomes: ['refused'] });
  const match = { type: 'c.d', outcome: 'refused', kind: 'route' } as const;
  await feed(w, [
    { ...match, type: 'e.f' },
    { ...match, kind: 'authority' },
    { ...match, kind: undefined },
    { ...match, outcome: 'ended' },
    { ...match, resource: 'wanted' },
  ]);
  await hook.hears('wanted');
});

it('retries an event before any later one, with backoff, and gives up after three days', async () => {
  const w = await workspace();
  const hook = await hookOf(w, () => 500);
  await happen(w, 'a', 'b');
  const first = await hook.shows({ status: 'failing', lastError: 'The endpoint answered 500.' });
  expect(Date.parse(first.retryAt!) - Date.parse(first.failingSince!)).toBe(5000);
  await later(w, 5000);
  const second = await hook.shows({ failingSince: first.failingSince });
  expect(Date.parse(second.retryAt!) - Date.parse(first.retryAt!)).toBeGreaterThanOrEqual(10_000);
  await later(w, 3 * DAY - 60_000);
  await hook.shows({ status: 'failing' });
  await later(w, 60_000);
  await hook.shows({ status: 'disabled', retryAt: null });
  await later(w, DAY);
  expect(hook.heard()).toEqual(['a', 'a', 'a', 'a']);
  expect(new Set(hook.attempts.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
  expect(await eventsOf(w, { type: 'webhook.disable' })).toMatchObject([{ details: { webhookId: hook.id } }]);

  hook.answer = () => 200;
  expect(await w.updateWebhook({ id: hook.id, enabled: true })).toMatchObject({
    status: 'active',
    lastError: null,
  });
  await hook.hears('a', 'a', 'a', 'a', 'a', 'b');
});

it.each([
  [new Response(null, { status: 429, headers: { 'retry-after': '120' } }), 120_000],
  [new Response(null, { status: 503, headers: { 'retry-after': '9'.repeat(400) } }), 3_600_000],
  [new Response(null, { status: 503, headers: { 'retry-after': 'soon' } }), 5000],
  [new Response(null, { status: 307, headers: { location: 'http://127.0.0.1:1/' } }), 5000],
])('waits as long as an endpoint asks, within bounds: %#', async (response, waitMs) => {
  const w = await workspace();
  const hook = await hookOf(w, () => response);
  await happen(w, 'a');
  const { retryAt, failingSince } = await hook.shows({ status: 'failing' });
  expect(Date.parse(retryAt!) - Date.parse(failingSince!)).toBe(waitMs);
  await w.deleteWebhook({ id: hook.id });
});

it('is disabled by a 410, and a new URL takes over at its cursor', async () => {
  const w = await workspace();
  const [hook, moved] = [await hookOf(w, () => 410), endpoint()];
  await happen(w, 'a', 'b');
  await hook.shows({ status: 'disabled' });
  await w.updateWebhook({ id: hook.id, name: 'renamed' });
  await hook.shows({ status: 'disabled', name: 'renamed', types: ['test.event'] });
  const { secret } = await w.updateWebhook({ id: hook.id, url: moved.url, newSecret: true });
  await moved.hears('a', 'b');
  verify(secret!, moved.attempts[0]!);
  expect(() => verify(hook.secret, moved.attempts[0]!)).toThrow('signature');
  expect(hook.heard()).toEqual(['a']);
});

it('lets no silent endpoint delay another, nor retry on every connection', async () => {
  const w = await workspace();
  const silence = held();
  const dead = await Promise.all(many(RETRIES_AT_ONCE + 2, () => hookOf(w, () => 500)));
  const sound = await hookOf(w);
  await happen(w, 'a');
  for (const hook of dead) await hook.shows({ status: 'failing' });
  for (const hook of dead) hook.answer = silence.answer;
  skip(5000);
  await runInDurableObject(ledgerOf(w), (ledger: Ledger) => ledger.alarm());
  await happen(w, 'b');
  await runInDurableObject(ledgerOf(w), (ledger: Ledger) => ledger.alarm());
  await sound.hears('a', 'b');
  const retrying = dead.filter(({ attempts }) => attempts.length > 1).length;
  silence.release(204);
  expect(retrying).toBe(RETRIES_AT_ONCE);
  await later(w, 0);
  for (const hook of dead) await hook.hears('a', 'a', 'b');
});

it('sends no more of a backlog once it is deleted', async () => {
  const w = await workspace();
  const silence = held();
  const hook = await hookOf(w, silence.answer);
  await happen(w, 'a', 'b');
  await hook.hears('a');
  const answer = await w.deleteWebhook({ id: hook.id });
  silence.release(204);
  expect(answer).toEqual({ id: hook.id, deleted: true, complete: true });
  await later(w, 60_000);
  expect(hook.heard()).toEqual(['a']);
  expect(await sql(ledgerOf(w), 'SELECT * FROM followers')).toEqual([]);
  expect(await w.deleteWebhook({ id: hook.id })).toMatchObject({ deleted: false });
});

it('is not revived by an older list that arrives late', async () => {
  const w = await workspace();
  const lists = intercept(Ledger, 'setWebhooks', (proceed) => proceed());
  const { id } = await hookOf(w);
  await w.deleteWebhook({ id });
  const [[older]] = lists.mock.calls as any;
  await runInDurableObject(ledgerOf(w), (ledger: Ledger) => ledger.setWebhooks(older));
  expect(await sql(ledgerOf(w), 'SELECT * FROM followers')).toEqual([]);
});

it('is made while the ledger cannot be told, and misses nothing', async () => {
  const w = await workspace();
  const fault = intercept(Ledger, 'setWebhooks', () => ({ ok: false, error: { code: 'unavailable' } }));
  const hook = await hookOf(w);
  await happen(w, 'meanwhile');
  fault.mockRestore();
  skip(2000);
  await ring(stubOf(env.AUTHORITY, w.id));
  await later(w, 0);
  await hook.hears('meanwhile');
});

it('says how many events were pruned before it came to them', async () => {
  const w = await workspace();
  const hook = await hookOf(w);
  await w.updateWebhook({ id: hook.id, enabled: false });
  await happen(w, 'lost');
  skip(2000);
  await ring(stubOf(env.AUTHORITY, w.id));
  const { behind } = await hook.shows({ status: 'disabled' });
  await later(w, 92 * DAY);
  await hook.shows({ missed: behind, behind: 0 });
  await happen(w, 'kept');
  await w.updateWebhook({ id: hook.id, enabled: true });
  await later(w, 0);
  await hook.hears('kept');
  await hook.shows({ missed: behind });
  const [gap] = await eventsOf(w, { type: 'webhook.gap' });
  expect(Number(gap?.details.through) - Number(gap?.details.after)).toBe(behind);
});

it('keeps its secret and path out of storage, answers and the log', async () => {
  const w = await workspace();
  const hook = await hookOf(w);
  await happen(w, 'a');
  await hook.hears('a');
  skip(2000);
  await ring(stubOf(env.AUTHORITY, w.id));
  const seen = JSON.stringify([
    await sql(stubOf(env.AUTHORITY, w.id), 'SELECT * FROM webhooks'),
    await sql(ledgerOf(w), 'SELECT * FROM followers'),
    await w.listWebhooks(),
    await eventsOf(w),
  ]);
  expect(seen.split(new URL(hook.url).origin)).toHaveLength(5);
  for (const secret of ['SECRET-PATH', 'SECRET-QUERY', hook.secret.slice(6)])
    expect(seen).not.toContain(secret);
});

it('is tested at once, whatever its filters, and a failed test changes nothing', async () => {
  const w = await workspace();
  const hook = await hookOf(w);
  expect(await w.testWebhook({ id: hook.id })).toEqual({ delivered: true, error: null });
  expect(verify(hook.secret, hook.attempts[0]!)).toMatchObject({ type: 'webhook.test', data: { seq: 0 } });
  hook.answer = () => 410;
  expect(await w.testWebhook({ id: hook.id })).toEqual({
    delivered: false,
    error: 'The endpoint answered 410.',
  });
  await hook.shows({ status: 'active' });
});

it('opens under the previous signing secret, and says what to do once that is gone', async () => {
  const w = await workspace();
  const [old, end] = [
    { SIGNING_SECRET: 'an-earlier-signing-secret-0123456789', SIGNING_SECRET_PREVIOUS: env.SIGNING_SECRET },
    endpoint(),
  ];
  const { id } = await as(w.token, { overrides: old }).createWebhook({ url: end.url, types: ['test.event'] });
  const rotating = as(w.token, { overrides: { SIGNING_SECRET_PREVIOUS: old.SIGNING_SECRET } });
  expect(await rotating.testWebhook({ id })).toMatchObject({ delivered: true });
  expect((await w.testWebhook({ id })).error).toContain('earlier SIGNING_SECRET');
  await w.updateWebhook({ id, url: end.url, newSecret: true });
  expect(await w.testWebhook({ id })).toMatchObject({ delivered: true });
});

it('refuses a bad address, a filter that matches nothing, a taken name, and one too many', async () => {
  const w = await workspace();
  const { id, url } = await hookOf(w, undefined, { name: 'alerts' });
  const deployed = as(w.token, { overrides: { ALLOW_LOOPBACK_UPSTREAMS: undefined } });
  await refused(deployed.createWebhook({ url }), 'invalid_request');
  await refused(deployed.updateWebhook({ id, url }), 'invalid_request');
  for (const types of [[], ['grant.*'], ['revoke']])
    await refused(w.createWebhook({ url, types }), 'invalid_request');
  await refused(w.createWebhook({ url, name: 'alerts' }), 'conflict');
  await Promise.all(many(LIMITS.webhooksPerWorkspace - 1, () => hookOf(w)));
  await refused(w.createWebhook({ url }), 'limit_reached');
  await w.updateWebhook({ id, name: 'alerts', types: ['a.b'] });
  await refused((await workspace()).getWebhook({ id }), 'not_found');
});

it('goes with its workspace, even while it is failing', async () => {
  const w = await workspace();
  const hook = await hookOf(w, () => 500);
  await happen(w, 'a');
  await hook.shows({ status: 'failing' });
  await eventually(async () => {
    skip(2000);
    for (const namespace of [env.AUTHORITY, env.DIRECTORY]) await ring(stubOf(namespace, w.id));
    await as(env.ADMIN_KEY!).deleteWorkspace({ id: w.id, confirm: 'test' });
    expect(await hasStorage(ledgerOf(w))).toBe(false);
  });
});

it('counts as made by the key that last set its URL', async () => {
  const w = await workspace();
  const { id, url } = await hookOf(w);
  const { key, keyId } = await w.createOwnerKey({ id: w.id });
  expect(await as(key).updateWebhook({ id, name: 'renamed' })).toMatchObject({ keyId: w.keyId });
  await as(key).updateWebhook({ id, url });
  expect(await w.revokeKey({ id: keyId })).toMatchObject({ webhooks: [id] });
});

import { createHash } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { describe, expect, it, onTestFinished } from 'vitest';
import { type ClientOptions, createClient, verifyAudit } from '../../src/client/index.ts';
import { backoffMs } from '../../src/client/time.ts';
import { refusal, type RefusalCode, REFUSALS } from '../../src/contract/refusals.ts';
import { serve, sharedServer } from '../support/server.ts';
import { eventually, latch, stage } from './stage.ts';

const server = await sharedServer();

const failureOf = (call: Promise<unknown>) =>
  call.then(
    (value) => expect.unreachable(`It answered ${JSON.stringify(value)}`),
    (thrown) => thrown,
  );

/** A client whose server gives these answers in turn, and then the last one for ever. */
function scripted(answers: (() => Response | Promise<Response>)[], options: Partial<ClientOptions> = {}) {
  const askedAtMs: number[] = [];
  const fetch = async () => answers[Math.min(askedAtMs.push(Date.now()), answers.length) - 1]!();
  return { ...createClient({ url: 'http://127.0.0.1', credential: 'key', fetch, ...options }), askedAtMs };
}
const refusing =
  (code: RefusalCode, headers = {}) =>
  () =>
    Response.json({ error: refusal(code, 'No.') }, { status: REFUSALS[code].status, headers });
const answering = (body: object) => () => Response.json(body);

describe('when an answer is lost', () => {
  it('delivers a send, a batch and a request once each', async () => {
    const { owner, planner, sessionId, relay, relayed } = await stage(server);
    const client = relayed(planner);
    relay.loseAnswerTo = 'POST /v1/messages';
    expect(await client.send({ to: 'worker', payload: 1 })).toMatchObject({ seq: 1, duplicate: true });
    relay.loseAnswerTo = 'POST /v1/messages/batch';
    const { items } = await client.sendBatch({
      sessionId,
      messages: [{ payload: 2 }, { payload: 3, id: 'own' }],
    });
    expect(items).toMatchObject([{ duplicate: true }, { duplicate: true, messageId: 'own' }]);
    relay.loseAnswerTo = 'POST /v1/requests';
    expect(await client.request({ sessionId, payload: 4, waitSeconds: 0 })).toMatchObject({
      duplicate: true,
    });
    const deliveries = await owner.listDeliveries({ sessionId, include: 'payload' });
    expect(deliveries.items.map(({ payload }) => payload)).toEqual([1, 2, 3, 4]);
  });

  it('makes no second session, agent or grant, and says that it is in doubt', async () => {
    const { owner, relay, relayed } = await stage(server);
    const client = relayed(owner);
    const capabilities = [{ resource: 'files', actions: ['read' as const] }];
    const creations = {
      'POST /v1/sessions': () => client.openSession({ from: 'worker', to: 'planner' }),
      'POST /v1/agents': () => client.createAgent({ id: 'third' }),
      'POST /v1/grants': () => client.createGrant({ subject: 'third', capabilities }),
      'PUT /v1/files/a': () => client.putFile({ path: 'a', content: 'a' }),
    };
    for (const [line, create] of Object.entries(creations)) {
      relay.loseAnswerTo = line;
      expect(await failureOf(create())).toMatchObject({ code: 'unavailable', inDoubt: true });
    }
    expect(relay.requests).toEqual(Object.keys(creations));
    expect((await owner.listGrants({ subject: 'third' })).items).toHaveLength(1);
  });

  it('names the message, so that the caller can repeat the send itself', async () => {
    const { planner, sessionId, relay, relayed } = await stage(server);
    relay.loseAnswerTo = 'POST /v1/messages';
    const { details } = await failureOf(relayed(planner).send({ sessionId, payload: 1 }, { retries: 0 }));
    expect(await planner.send({ sessionId, payload: 1, id: details.messageId })).toMatchObject({
      duplicate: true,
    });
  });

  it('stays in doubt though the retry is refused for certain', async () => {
    const client = scripted([refusing('unavailable'), refusing('turn_ended')]);
    const error = await failureOf(client.send({ to: 'worker', payload: 1 }));
    expect(error).toMatchObject({ code: 'turn_ended', inDoubt: true });
  });
});

describe('retries', () => {
  it('repeat a creation only after a refusal that did nothing', async () => {
    const codes = Object.keys(REFUSALS) as RefusalCode[];
    const tries = await Promise.all(
      codes.map(async (code) => {
        const client = scripted([refusing(code)], { retries: 2 });
        expect(await failureOf(client.createAgent({ id: 'a' }))).toMatchObject({ code });
        return [code, client.askedAtMs.length] as const;
      }),
    );
    expect(Object.fromEntries(tries.filter(([, count]) => count !== 1))).toEqual({
      rate_limited: 3,
      backlog_full: 3,
      quota_exceeded: 3,
      authority_unresolved: 3,
      lineage_unresolved: 3,
    });
  });

  it('wait as long as Retry-After asks, and leave a long wait to the caller', async () => {
    const client = scripted([refusing('rate_limited', { 'retry-after': '1' }), answering({ id: 'a' })]);
    expect(await client.getAgent({ id: 'a' })).toEqual({ id: 'a' });
    expect(client.askedAtMs[1]! - client.askedAtMs[0]!).toBeGreaterThanOrEqual(1000);
    const later = new Date(Date.now() + 3_600_000).toUTCString();
    const error = await failureOf(
      scripted([refusing('rate_limited', { 'retry-after': later })]).listAgents(),
    );
    expect(error.details.retryAfterMs).toBeGreaterThan(3_000_000);
  });

  it('back off with jitter, up to a ceiling', () => {
    for (const [failures, mostMs] of [
      [0, 200],
      [3, 1600],
      [5000, 15_000],
    ] as const) {
      const waits = Array.from({ length: 50 }, () => backoffMs(failures));
      expect(waits.filter((ms) => !(ms >= mostMs / 2 && ms <= mostMs))).toEqual([]);
      expect(new Set(waits).size).toBeGreaterThan(1);
    }
  });

  it('know that nothing was sent to a server that is down', async () => {
    const own = await serve();
    await own.stop();
    let tries = 0;
    const counted = (url: string, init: RequestInit) => (tries++, fetch(url, init));
    const client = createClient({ url: own.url, credential: 'key', fetch: counted, retries: 1 });
    expect(await failureOf(client.createAgent({ id: 'a' }))).toMatchObject({
      code: 'unavailable',
      inDoubt: false,
    });
    expect(tries).toBe(2);
  });

  it("turn a proxy's page, a redirect or half an answer into a LeaseholdError", async () => {
    const page = (status: number) => () => new Response('<html>', { status });
    for (const [status, tries] of [
      [502, 2],
      [200, 2],
      [301, 1],
      [404, 1],
    ] as const) {
      const client = scripted([page(status)], { retries: 1 });
      expect(await failureOf(client.listAgents())).toMatchObject({
        name: 'LeaseholdError',
        code: 'unavailable',
      });
      expect(client.askedAtMs).toHaveLength(tries);
    }
  });

  it('give up on an attempt that hangs, and end at once on a signal', async () => {
    const hang = (_url: string, { signal }: RequestInit) =>
      new Promise<Response>((_, reject) => signal!.addEventListener('abort', () => reject(signal!.reason)));
    const client = scripted([], { fetch: hang });
    expect((await failureOf(client.listAgents({}, { timeoutSeconds: 0.01, retries: 0 }))).message).toMatch(
      'too long',
    );
    const signal = AbortSignal.timeout(10);
    expect(await failureOf(client.listAgents({}, { signal }))).toBe(signal.reason);
  });

  it.each([200, 503])(
    'end on a signal that fires while an answer of %i is being unzipped',
    async (status) => {
      const stop = new AbortController();
      const begun = latch();
      const origin = createServer((_, response) => {
        response.writeHead(status, { 'content-encoding': 'gzip' }).flushHeaders();
        void begun.then(() => response.end(gzipSync('{}')));
      });
      await once(origin.listen(0, '127.0.0.1'), 'listening');
      // Node reports here that the last byte has come. Unzipping it takes another turn of the event loop.
      const abort = () => queueMicrotask(() => stop.abort());
      subscribe('undici:request:trailers', abort);
      onTestFinished(() => {
        unsubscribe('undici:request:trailers', abort);
        origin.close().closeAllConnections();
      });
      const client = createClient({
        url: `http://127.0.0.1:${(origin.address() as AddressInfo).port}`,
        credential: 'key',
        fetch: (url, init) => fetch(url, init).finally(begun.open),
      });
      expect(await failureOf(client.listAgents({}, { signal: stop.signal }))).toBe(stop.signal.reason);
    },
  );
});

it('refuses what would change its meaning on the wire, without sending it or quoting a secret', async () => {
  const client = scripted([answering({})]);
  const calls = [
    () => client.getAgent({ id: '.' }),
    () => client.revokeGrant({ id: '..' }),
    () => client.getSession({} as never),
    () => client.getFile({ path: 'mine/../theirs' }),
    () => client.putFile({ path: 'a', content: {} as never }),
    () => client.putFile({ path: 'a', content: 'a', ifMatch: '' }),
    () => client.send({ to: 'a', payload: { ratio: NaN } }),
    () => client.send({ to: 'a', payload: new Map([[1, 2]]) }),
    () => client.send({ to: 'a', payload: 1n }),
  ];
  for (const call of calls) expect(await failureOf(call())).toMatchObject({ code: 'invalid_request' });
  const error = await failureOf(client.as('lh_owner_sec\nret').listAgents());
  expect([error.code, error.message.includes('lh_owner')]).toEqual(['invalid_credential', false]);
  expect(client.askedAtMs).toEqual([]);
  expect(() => createClient({ url: 'localhost:8787', credential: 'key' })).toThrow('url: must be');
});

it('iterates over a list a page at a time, and past an empty page', async () => {
  const { owner, relay, relayed } = await stage(server);
  for (const id of ['a', 'b', 'c']) await owner.createAgent({ id });
  const ids = [];
  for await (const { id } of relayed(owner).paginate('listAgents', { limit: 2 })) ids.push(id);
  expect(ids.sort()).toEqual(['a', 'b', 'c', 'planner', 'worker']);
  expect(relay.requests).toHaveLength(3);
  const sparse = scripted([answering({ items: [], next: '1' }), answering({ items: ['found'], next: null })]);
  expect((await sparse.paginate('listAudit').next()).value).toBe('found');
});

it('repeats a take-back until it is complete, and never returns one that is not', async () => {
  const client = scripted([answering({ complete: false }), answering({ complete: true, stopped: 3 })]);
  expect(await client.untilComplete('haltAgent', { id: 'a' })).toEqual({ complete: true, stopped: 3 });
  const stuck = scripted([answering({ complete: false })]).untilComplete(
    'haltAgent',
    { id: 'a' },
    { waitSeconds: 0.3 },
  );
  expect(await failureOf(stuck)).toMatchObject({
    code: 'unavailable',
    details: { answer: { complete: false } },
  });
});

it('does not repeat a dry run, which would never become complete', async () => {
  const client = scripted([answering({ complete: false }), answering({ complete: true })]);
  expect(await client.untilComplete('stopRun', { id: 'a', dryRun: true })).toEqual({ complete: false });
});

it('restarts a key once, and then waits for the stop of its old run', async () => {
  const { owner } = await stage(server);
  const { keyId, runId } = await owner.createAgentKey({ id: 'planner', sharedRun: true });
  const paths: string[] = [];
  const slow = createClient({
    url: server.url,
    credential: owner.token,
    async fetch(url, init) {
      const answer = (await (await fetch(url, init)).json()) as object;
      return Response.json({ ...answer, complete: paths.push(new URL(url).pathname) > 1 });
    },
  });
  const restarted = await slow.untilComplete('restartKey', { id: keyId });
  expect(paths).toEqual([`/v1/keys/${keyId}/restart`, `/v1/runs/${runId}/stop`]);
  expect(restarted).toMatchObject({ complete: true, runId: (await owner.getKey({ id: keyId })).runId });
});

it('closes a turn however its work ends', async () => {
  const { owner, planner } = await stage(server);
  const first = await planner.withTurn('review', async (turn) => owner.getTurn({ id: turn.id }));
  expect(first).toMatchObject({ purpose: 'review', status: 'open' });
  const fault = new Error('the work failed');
  expect(await failureOf(planner.withTurn({ ttlSeconds: 600 }, () => Promise.reject(fault)))).toBe(fault);
  expect(await planner.withTurn('pause', (turn) => turn.pauseTurn({ id: turn.id }))).toHaveProperty(
    'pauseId',
  );
  expect((await owner.listTurns()).items).toEqual([]);
});

describe('a request that waits past a minute', () => {
  /** Each wait is cut to a moment on its way to the server, so the minutes pass quickly. */
  async function longRequest() {
    const scene = await stage(server);
    const waits: number[] = [];
    const hurried = (href: string, init: RequestInit) => {
      const [url, body] = [new URL(href), init.body && JSON.parse(init.body as string)];
      const asked = body?.waitSeconds ?? url.searchParams.get('waitSeconds');
      if (asked) waits.push(Number(asked));
      if (asked && !body) url.searchParams.set('waitSeconds', '0.1');
      return fetch(url, { ...init, body: body && JSON.stringify({ ...body, waitSeconds: 0.1 }) });
    };
    const message = { sessionId: scene.sessionId, messageId: 'slow' };
    const client = scene.relayed(scene.planner, { fetch: hurried });
    const outcome = client
      .request({ to: 'worker', id: 'slow', payload: 1, waitSeconds: 3600 })
      .catch((error) => error);
    await scene.worker.receive({ waitSeconds: 60 });
    await eventually(() => expect(waits.slice(0, 3)).toEqual([60, 60, 60]));
    return { ...scene, message, outcome };
  }

  it('sends once, and gets the reply', async () => {
    const { worker, message, outcome, relay } = await longRequest();
    await worker.reply({ ...message, payload: 'at last' });
    expect(await outcome).toMatchObject({
      ...message,
      reply: { payload: 'at last' },
      state: 'runtime_acked',
    });
    expect(relay.count('POST')).toBe(1);
  });

  it('ends with the delivery if that fails', async () => {
    const { worker, message, outcome } = await longRequest();
    await worker.ack({ acks: [{ ...message, outcome: 'failed' }] });
    expect(await outcome).toMatchObject({ reply: null, state: 'failed' });
  });

  it.each(['started', 'done'] as const)("throws the route's code if it is revoked after %s", async (step) => {
    const { owner, worker, message, outcome } = await longRequest();
    await worker.ack({ acks: [{ ...message, outcome: step }] });
    await owner.revokeSession({ id: message.sessionId });
    expect(await outcome).toMatchObject({ code: 'route_lease_revoked', details: message });
  });
});

it('stores and reads any bytes under any name, on a condition if asked', async () => {
  const owner = await server.workspace();
  const path = 'notes/50% of é?#.bin';
  const content = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const sha256 = createHash('sha256').update(content).digest('hex');
  const { updatedAt } = await owner.putFile({ path, content, ifNoneMatch: '*' });
  expect(await owner.getFile({ path: `/${path.normalize('NFD')}/` })).toEqual({
    path,
    size: 256,
    sha256,
    updatedAt,
    content,
  });
  const second = await owner.putFile({ path, content: 'second', ifMatch: sha256 });
  for (const stale of [
    () => owner.putFile({ path, content: 'third', ifMatch: sha256 }),
    () => owner.putFile({ path, content: 'third', ifNoneMatch: '*' }),
    () => owner.deleteFile({ path, ifMatch: sha256 }),
  ])
    expect(await failureOf(stale())).toMatchObject({ code: 'conflict' });
  await owner.deleteFile({ path, ifMatch: second.sha256 });
  expect(await failureOf(owner.getFile({ path }))).toMatchObject({ code: 'not_found' });
});

it('streams an audit export that verifies, and that a signal cuts off', async () => {
  const { owner } = await stage(server);
  await eventually(async () =>
    expect((await owner.listAudit({ type: 'agent.create' })).items).toHaveLength(2),
  );
  const verdict = await verifyAudit(await owner.exportAudit(), await owner.as('').getPublicKeys());
  expect(verdict).toMatchObject({ ok: true, events: expect.toSatisfy((count) => count >= 2) });

  const stop = new AbortController();
  const endless = scripted([() => new Response(new ReadableStream())]);
  const reading = (await endless.exportAudit({}, { signal: stop.signal })).getReader().read();
  stop.abort();
  expect(await failureOf(reading)).toBe(stop.signal.reason);
});

it.each([false, true])(
  'bundles for a browser with nothing of Node or the server (minified: %s)',
  async (minify) => {
    const { metafile, warnings } = await build({
      stdin: { contents: "export * from 'leasehold/client';", resolveDir: process.cwd() },
      bundle: true,
      format: 'esm',
      platform: 'browser',
      minify,
      write: false,
      metafile: true,
    });
    const packages = Object.keys(metafile.inputs).flatMap(
      (file) => /node_modules\/([^/]+)/.exec(file)?.[1] ?? [],
    );
    expect([...new Set(packages)].sort()).toEqual(['canonicalize', 'jose', 'zod']);
    expect(warnings).toEqual([]);
  },
);

// Does search time depend on what an agent cannot reach? Run `npm run build`, then `node test/bench/search.mjs`.
//
// Two workspaces hold the same files in reach, and differ only in how many others they hold. It is the hard case: the
// others use the same words, sit under the same top folder, and are written in between the ones in reach.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { Miniflare } from 'miniflare';

const { values } = parseArgs({
  options: { outside: { type: 'string', default: '50000' }, rounds: { type: 'string', default: '200' } },
});
const [OUTSIDE, ROUNDS] = [Number(values.outside), Number(values.rounds)];
const IN_REACH = 1000;
const MOST_RATIO = 2;
const FILES_AT_ONCE = 1000;
const WARM_UP_ROUNDS = 20;

const QUERIES = {
  'a word in every file': 'report',
  'two common words': 'word1 word2',
  'a phrase': '"quarterly report"',
  'a rare word': 'word900',
  'a word found only outside': 'confidential',
};

/** Sixty words out of 2,000, a few common and most rare, as in prose. The same seed gives the same text. */
function textOf(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) >>> 0;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return `quarterly report ${Array.from({ length: 60 }, () => `word${Math.floor(2000 ** random())}`).join(' ')}`;
}

function* filesOf(outside) {
  for (let n = 0, others = 0; n < IN_REACH; n++) {
    yield [`Teams/Mine/${n % 10}/${n}.txt`, textOf(n)];
    for (; others < ((n + 1) * outside) / IN_REACH; others++)
      yield [`Teams/Other${others % 50}/${others}.txt`, `${textOf(IN_REACH + others)} confidential`];
  }
}

/** Adds a route that shelves many files in one call, each in its own transaction. It only shortens the setting up. */
const LOADER = `
  import { createHash } from 'node:crypto';
  import { FileStore } from '../../durable-objects/files/file-store.ts';
  import { toDocument } from '../../src/search/document.ts';
  import worker, { Files as BuiltFiles } from './worker.js';
  export * from './worker.js';

  export class Files extends BuiltFiles {
    load(files) {
      for (const [path, text] of files) {
        const sha256 = createHash('sha256').update(text).digest('hex');
        const file = { path, content: new TextEncoder().encode(text), sha256, document: toDocument(text) };
        this.transaction({ evenIfEmpty: true }, ({ nowMs }) => new FileStore(this.db).add(file, nowMs));
      }
    }
  }

  export default {
    async fetch(request, env, context) {
      if (!request.url.endsWith('/load')) return worker.fetch(request, env, context);
      const { id, files } = await request.json();
      await env.FILES.getByName(id).load(files);
      return Response.json({});
    },
  };`;

const { outputFiles } = await build({
  stdin: { contents: LOADER, resolveDir: fileURLToPath(new URL('.', import.meta.url)) },
  external: ['./worker.js', 'node:*'],
  bundle: true,
  format: 'esm',
  write: false,
});

const ADMIN_KEY = randomBytes(24).toString('hex');
const data = mkdtempSync(join(tmpdir(), 'leasehold-bench-'));
const CLASSES = ['Registry', 'Authority', 'Agent', 'Files', 'Session', 'Inbox', 'Directory', 'Ledger'];
const miniflare = new Miniflare({
  cf: false,
  modules: [
    { type: 'ESModule', path: 'loader.js', contents: outputFiles[0].text },
    {
      type: 'ESModule',
      path: 'worker.js',
      contents: readFileSync(new URL('../../dist/worker.js', import.meta.url), 'utf8'),
    },
  ],
  compatibilityDate: '2026-05-03',
  compatibilityFlags: ['nodejs_compat', 'enable_request_signal'],
  durableObjects: Object.fromEntries(
    CLASSES.map((className) => [className.toUpperCase(), { className, useSQLite: true }]),
  ),
  durableObjectsPersist: data,
  bindings: { ADMIN_KEY, SIGNING_SECRET: randomBytes(24).toString('hex'), AGENT_RATE_LIMIT: '100000' },
  // Miniflare's own proxy would add the same time to both sides, and flatter the ratio.
  unsafeDirectSockets: [{ host: '127.0.0.1' }],
});
const origin = await miniflare.unsafeGetDirectURL();

async function call(token, method, path, body) {
  const init = { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
  const send = () => fetch(new URL(`/v1/${path}`, origin), init);
  // On a busy machine, the server may close an idle connection just as it is taken up again.
  const response = await send().catch(send).catch(send);
  const answer = await response.json();
  assert(response.ok, `${method} ${path}: ${answer.error?.message}`);
  return answer;
}

/** Fills a workspace, and returns the key of an agent that may search one folder of it. */
async function fill(outside) {
  console.error(`Writing ${IN_REACH + outside} files`);
  const { id, ownerKey } = await call(ADMIN_KEY, 'POST', 'workspaces', { name: 'search benchmark' });
  const files = [...filesOf(outside)];
  while (files.length > 0)
    await call(ownerKey, 'POST', 'load', { id, files: files.splice(0, FILES_AT_ONCE) });
  assert.equal(
    (await call(ownerKey, 'POST', 'forget', { path: 'Teams', dryRun: true })).erased,
    IN_REACH + outside,
  );
  const { key } = await call(ownerKey, 'POST', 'agents', { id: 'analyst' });
  const capabilities = [{ resource: 'files/Teams/Mine', actions: ['search'] }];
  await call(ownerKey, 'POST', 'grants', { subject: 'analyst', capabilities });
  return key;
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

/** The median time on each side. The sides take turns, so that noise falls on both alike. */
async function compare(tokens, query) {
  const times = [[], []];
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    const answers = [];
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      const startMs = performance.now();
      answers.push(await call(tokens[side], 'POST', 'search', { query }));
      if (round >= 0) times[side].push(performance.now() - startMs);
    }
    assert.deepEqual(answers[0], answers[1]);
  }
  return times.map(median);
}

try {
  const keys = [await fill(IN_REACH), await fill(OUTSIDE)];
  const turns = await Promise.all(keys.map((key) => call(key, 'POST', 'turns', { ttlSeconds: 3600 })));
  const tokens = turns.map((turn) => turn.token);
  console.log(
    `| Query, ${IN_REACH} files in reach | ${IN_REACH} outside, ms | ${OUTSIDE} outside, ms | Ratio |`,
  );
  console.log('|---|---|---|---|');
  for (const [name, query] of Object.entries(QUERIES)) {
    const [few, many] = await compare(tokens, query);
    console.log(`| ${name} | ${few.toFixed(2)} | ${many.toFixed(2)} | ${(many / few).toFixed(2)} |`);
    if (many / few > MOST_RATIO) process.exitCode = 1;
  }
  console.log(
    `\nMedians of ${ROUNDS}, on ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}.`,
  );
} finally {
  await miniflare.dispose();
  rmSync(data, { recursive: true });
}

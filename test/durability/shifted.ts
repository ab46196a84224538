// Today's Worker with its clock set to another time, and a way to look at what each object stores.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { DECLARED } from '../../src/cli/local-server.ts';
import { serve } from '../support/server.ts';

const CLASSES = Object.values(DECLARED.durableObjects).map(({ className }) => className);

// Alarms keep to real time. One that was left ahead of it rings as its object wakes, as it would have by then.
const ENTRY = `
  import * as worker from './dist/worker.js';
  const behind = (Class) => class extends Class {
    constructor(ctx, env) {
      const { storage } = ctx;
      const [setAlarm, getAlarm] = [storage.setAlarm.bind(storage), storage.getAlarm.bind(storage)];
      storage.setAlarm = (atMs) => setAlarm(Math.max(1, atMs + behindMs));
      storage.getAlarm = async () => getAlarm().then((atMs) => atMs && atMs - behindMs);
      super(ctx, env);
      ctx.blockConcurrencyWhile(async () => (await getAlarm()) > realNow() && setAlarm(realNow()));
    }
    stored() {
      const { sql } = this.ctx.storage;
      const tables = sql.exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name != '_cf_METADATA'").toArray();
      const ours = tables.map(({ name }) => name).filter((name) => !name.startsWith('_cf_'));
      const rows = ours.map((name) => [name, sql.exec('SELECT count(*) AS n FROM ' + name).one().n]);
      return { bytes: tables.length > 0 ? sql.databaseSize : 0, rows: Object.fromEntries(rows) };
    }
  };
  export default {
    async fetch(request, env, ctx) {
      const [, route, binding, ...name] = new URL(request.url).pathname.split('/');
      if (route !== 'stored') return worker.default.fetch(request, env, ctx);
      return Response.json(await env[binding].getByName(name.join('/')).stored());
    },
  };
  export const ${CLASSES.map((name) => `${name} = behind(worker.${name})`).join(', ')};`;

/** Its data is in `data` under the folder. The `banner` runs before the Worker does. */
export async function serveAt(nowMs: number, folder: string, { bindings = {}, banner = '' } = {}) {
  const clock = `const [behindMs, realNow] = [${Date.now() - nowMs}, Date.now]; Date.now = () => realNow() - behindMs;`;
  mkdirSync(join(folder, 'dashboard'), { recursive: true });
  await build({
    stdin: { contents: ENTRY, resolveDir: '.' },
    banner: { js: clock + banner },
    outfile: join(folder, 'worker.js'),
    bundle: true,
    format: 'esm',
    external: ['cloudflare:*', 'node:*'],
  });
  const server = await serve({
    bundle: pathToFileURL(join(folder, 'worker.js')),
    data: join(folder, 'data'),
    bindings,
  });
  /** Wakes an object, and answers the rows in each table, and the bytes of its database or 0 if that has no table. */
  const stored = async (binding: string, ...name: string[]) =>
    (await (await fetch([server.url, 'stored', binding, ...name].join('/'))).json()) as {
      bytes: number;
      rows: Record<string, number>;
    };
  return { ...server, stored };
}

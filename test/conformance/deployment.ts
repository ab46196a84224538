// Leasehold on a loopback port, beside a Worker that is bound to it, so that all three columns can be run.
import { build, type Plugin } from 'esbuild';
import { Miniflare } from 'miniflare';
import { DECLARED } from '../../src/cli/local-server.ts';
import type { Face } from '../../src/conformance/drivers/driver.ts';
import { type Report, runConformance } from '../../src/conformance/index.ts';
import { serveUpstream } from '../../src/conformance/local-upstream.ts';
import { SECRETS } from '../support/server.ts';

async function modulesOf(entry: string, plugins: Plugin[] = []) {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: 'esm',
    target: 'es2023',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*'],
    logLevel: 'error',
    plugins,
  });
  return [{ type: 'ESModule' as const, path: 'worker.js', contents: outputFiles[0]!.text }];
}

let caller: ReturnType<typeof modulesOf> | undefined;

/** `plugins` may change Leasehold's source as it is bundled. */
export async function deploy(plugins: Plugin[] = []) {
  const { ADMIN_KEY: adminKey } = SECRETS;
  const miniflare = new Miniflare({
    host: '127.0.0.1',
    port: 0,
    cf: false,
    workers: [
      {
        ...DECLARED,
        modules: await modulesOf('src/index.ts', plugins),
        bindings: { ...SECRETS, ALLOW_LOOPBACK_UPSTREAMS: 'true' },
      },
      {
        name: 'caller',
        compatibilityDate: DECLARED.compatibilityDate,
        modules: await (caller ??= modulesOf('test/conformance/caller.ts')),
        serviceBindings: { LEASEHOLD: { name: DECLARED.name, entrypoint: 'Leasehold' } },
        routes: ['*/caller'],
      },
    ],
  });
  const url = (await miniflare.ready).origin;

  async function run(face: Face, only?: string[]): Promise<Report> {
    if (face !== 'binding') return runConformance({ url, adminKey, faces: [face], only });
    const upstream = await serveUpstream();
    const body = JSON.stringify({ adminKey, only, upstreamUrl: upstream.url });
    try {
      return (await (await fetch(`${url}/caller`, { method: 'POST', body })).json()) as Report;
    } finally {
      upstream.stop();
    }
  }

  return { url, adminKey, run, stop: () => miniflare.dispose() };
}

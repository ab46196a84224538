import { readFileSync } from 'node:fs';
import { Miniflare } from 'miniflare';

export interface LocalOptions {
  /** 0 takes a free one. */
  port: number;
  /** Where objects keep their data. Without it, nothing outlives the server. */
  data?: string;
  /** Secrets and variables. */
  bindings: Record<string, string>;
  /** The Worker's bundle. */
  bundle: URL;
}

export interface LocalServer {
  url: string;
  stop(): Promise<void>;
}

const CLASSES = ['Registry', 'Authority', 'Agent', 'Files', 'Session', 'Inbox', 'Directory', 'Ledger'];

/** Serves the built Worker on loopback, on the runtime that Cloudflare runs. */
export async function startLocalServer({ port, data, bindings, bundle }: LocalOptions): Promise<LocalServer> {
  const miniflare = new Miniflare({
    name: 'leasehold',
    host: '127.0.0.1',
    port,
    cf: false,
    modules: [{ type: 'ESModule', path: 'worker.js', contents: readFileSync(bundle, 'utf8') }],
    compatibilityDate: '2026-05-03',
    compatibilityFlags: ['nodejs_compat', 'enable_request_signal'],
    durableObjects: Object.fromEntries(
      CLASSES.map((className) => [className.toUpperCase(), { className, useSQLite: true }]),
    ),
    durableObjectsPersist: data,
    bindings: { ...bindings, ALLOW_LOOPBACK_UPSTREAMS: 'true' },
  });
  return { url: (await miniflare.ready).origin, stop: () => miniflare.dispose() };
}

import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export interface LocalOptions {
  /** 0 takes a free one. */
  port: number;
  /** Where objects keep their data. Without it, nothing outlives the server. */
  data?: string;
  /** Secrets and variables. */
  bindings: Record<string, string>;
  /** The Worker's bundle. The dashboard is the folder beside it. */
  bundle: URL;
}

export interface LocalServer {
  url: string;
  stop(): Promise<void>;
}

const CLASSES = [
  'Registry',
  'Authority',
  'Agent',
  'Files',
  'Session',
  'Inbox',
  'Directory',
  'Ledger',
  'Login',
];

/** What `wrangler.toml` declares. Loading Wrangler to read it would slow every start, so a test compares the two. */
export const DECLARED = {
  name: 'leasehold',
  compatibilityDate: '2026-05-03',
  compatibilityFlags: [
    'nodejs_compat',
    'enable_request_signal',
    'no_web_socket_compression',
    'global_fetch_strictly_public',
  ],
  durableObjects: Object.fromEntries(
    CLASSES.map((className) => [className.toUpperCase(), { className, useSQLite: true }]),
  ),
};

/** Miniflare imitates static assets with three more Workers in front of ours. The API goes round them. */
export const WORKER_FIRST = ['/v1/*', '/mcp', '/mcp/*', '/a2a/*'];

/** Serves the built Worker and the dashboard on loopback, on the runtime that Cloudflare runs. */
export async function startLocalServer({ port, data, bindings, bundle }: LocalOptions): Promise<LocalServer> {
  const { Miniflare } = await import('miniflare');
  const miniflare = new Miniflare({
    ...DECLARED,
    host: '127.0.0.1',
    port,
    cf: false,
    modules: [{ type: 'ESModule', path: 'worker.js', contents: readFileSync(bundle, 'utf8') }],
    routes: WORKER_FIRST.map((path) => `*${path}`),
    assets: {
      directory: fileURLToPath(new URL('dashboard', bundle)),
      routerConfig: { has_user_worker: true },
    },
    durableObjectsPersist: data,
    // Only Cloudflare's network has jurisdictions.
    bindings: { ...bindings, ALLOW_LOOPBACK_UPSTREAMS: 'true', JURISDICTION: '' },
  });
  try {
    return { url: (await miniflare.ready).origin, stop: () => miniflare.dispose() };
  } catch (thrown) {
    // Disposing releases what did start, and then throws the same error again.
    await miniflare.dispose().catch(() => undefined);
    throw thrown;
  }
}

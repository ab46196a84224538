// Builds what `npm start` runs: the Worker's bundle, the command line and the dashboard.
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.mjs';

const shared = { bundle: true, format: 'esm', target: 'es2023', logLevel: 'warning' };

await Promise.all([
  build({
    ...shared,
    entryPoints: ['src/index.ts'],
    outfile: 'dist/worker.js',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*'],
  }),
  build({
    ...shared,
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/cli.js',
    platform: 'node',
    packages: 'external',
  }),
  build({ ...shared, entryPoints: ['src/client/index.ts'], outfile: 'dist/client.js', packages: 'external' }),
  buildDashboard(),
]);

import { availableParallelism } from 'node:os';
import { cloudflareTest } from '@cloudflare/vitest-pool-workers';
import { defineConfig } from 'vitest/config';

// Nothing in a test run may reach past loopback.
Object.assign(process.env, {
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_HIDE_BANNER: 'true',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  CLOUDFLARE_LOAD_DEV_VARS_FROM_DOT_ENV: 'false',
});

const bindings = {
  ADMIN_KEY: 'the-admin-key-of-the-tests-0123456789',
  SIGNING_SECRET: 'the-signing-secret-of-the-tests-0123456789',
  AGENT_RATE_LIMIT: '100000',
  ALLOW_LOOPBACK_UPSTREAMS: 'true',
};

// Generous, because they only stop a hang: no test measures speed.
const limits = { testTimeout: 180_000, hookTimeout: 180_000 };

// Each workerd file starts a runtime of its own, which would otherwise fetch these from Vite a module at a time.
const PREBUNDLED = [
  '@hono/zod-openapi',
  '@modelcontextprotocol/client',
  '@modelcontextprotocol/server',
  '@modelcontextprotocol/server/validators/cf-worker',
  'fast-check',
  'hono',
  'jose',
  'zod',
];

export default defineConfig({
  test: {
    // The default leaves a core free, which on two cores means one file at a time, though many tests mostly wait.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    globalSetup: ['test/support/build.ts', 'test/support/scratch.ts'],
    // Faults that tests inject are logged by the code under test, and matter only if the test fails.
    silent: 'passed-only',
    projects: [
      {
        // Not in node_modules, which the copies that `npm run guards` makes all share.
        cacheDir: '.wrangler/vite',
        plugins: [cloudflareTest({ wrangler: { configPath: './wrangler.toml' }, miniflare: { bindings } })],
        test: {
          ...limits,
          name: 'workerd',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.node.test.ts', 'test/browser/**', '**/node_modules/**'],
          restoreMocks: true,
          setupFiles: ['test/support/import-once.ts'],
          deps: { optimizer: { ssr: { enabled: true, include: PREBUNDLED } } },
        },
      },
      { test: { ...limits, name: 'node', include: ['test/**/*.node.test.ts'], restoreMocks: true } },
    ],
  },
});

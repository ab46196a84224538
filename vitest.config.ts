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

const common = {
  // Generous, because they only stop a hang: no test measures speed.
  testTimeout: 180_000,
  hookTimeout: 180_000,
  restoreMocks: true,
  // Real alarms race a few tests on a starved machine. The report marks each test that needed its second try.
  retry: process.env.CI ? 1 : 0,
  // Files share a process or a runtime, and what it has loaded. Starting one takes longer than most files run.
  isolate: false,
};

// Each workerd runtime would otherwise fetch these from Vite a module at a time.
const PREBUNDLED = [
  '@hono/zod-openapi',
  '@modelcontextprotocol/client',
  '@modelcontextprotocol/server',
  '@modelcontextprotocol/server/validators/cf-worker',
  'fast-check',
  'hono',
  'hono/method-not-allowed',
  'jose',
  'zod',
];

export default defineConfig({
  test: {
    // More than two cores would get by default, since many tests mostly wait. Past six, starting them costs more.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    globalSetup: ['test/support/build.ts', 'test/support/scratch.ts'],
    // Faults that tests inject are logged by the code under test, and matter only if the test fails.
    silent: 'passed-only',
    projects: [
      {
        // Not in node_modules, which the copies that `npm run guards` makes all share.
        cacheDir: '.wrangler/vite',
        plugins: [cloudflareTest({ wrangler: { configPath: './wrangler.toml' }, miniflare: { bindings } })],
        test: {
          ...common,
          name: 'workerd',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.{node,slow}.test.ts', 'test/browser/**', '**/node_modules/**'],
          setupFiles: ['test/support/runtime.ts'],
          deps: { optimizer: { ssr: { enabled: true, include: PREBUNDLED } } },
        },
      },
      { test: { ...common, name: 'node', include: ['test/**/*.node.test.ts'] } },
      { test: { ...common, name: 'slow', include: ['test/**/*.slow.test.ts'] } },
    ],
  },
});

import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: fileURLToPath(new URL('../..', import.meta.url)),
    include: ['test/browser/*.test.ts'],
    globalSetup: ['test/support/build.ts'],
    // Each file runs a browser and a server.
    fileParallelism: false,
    // Generous, because they only stop a hang: no test measures speed.
    testTimeout: 900_000,
    hookTimeout: 300_000,
    retry: process.env.CI ? 1 : 0,
    expect: { poll: { timeout: 60_000, interval: 100 } },
  },
});

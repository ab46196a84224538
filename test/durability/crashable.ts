// The server as `npm start` runs it, in a process group of its own, so that a test can kill all of it.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { caller } from '../mcp/caller.ts';
import { listenWith } from '../mcp/listen.mjs';
import { scripted } from '../mcp/scripted.ts';
import { SECRETS } from '../support/server.ts';

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as { port: number };
  await once(probe.close(), 'close');
  return port;
}

export async function crashableServer() {
  const [port, folder] = [await freePort(), mkdtempSync(join(tmpdir(), 'leasehold-crash-'))];
  const url = `http://127.0.0.1:${port}`;
  const isUp = () =>
    fetch(`${url}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  let child: ChildProcess | undefined;

  async function kill() {
    if (child) process.kill(-child.pid!, 'SIGKILL');
    child = undefined;
    await vi.waitUntil(async () => !(await isUp()), { timeout: 60_000 });
  }
  /** Runs the build of a checkout, always on the same port and data. */
  async function start(checkout = '.') {
    const env = { ...process.env, ...SECRETS, AGENT_RATE_LIMIT: '100000' };
    child = spawn(
      process.execPath,
      [resolve(checkout, 'dist/cli.js'), 'dev', '--port', String(port), '--data', 'data'],
      { cwd: folder, env, detached: true, stdio: 'ignore' },
    );
    await vi.waitUntil(isUp, { timeout: 120_000 });
  }
  onTestFinished(async () => {
    await kill();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  const as = (credential: string) => createClient({ url, credential, retries: 0 });
  const mcp = (credential: string) => caller((init) => fetch(`${url}/mcp/up`, init), credential);
  return { url, start, kill, as, mcp };
}

/** An upstream in the test's process, which outlives every crash. */
export async function lastingUpstream() {
  const upstream = scripted();
  const { url, stop } = await listenWith(upstream.answer);
  onTestFinished(stop);
  return Object.assign(upstream, { url });
}

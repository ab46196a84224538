import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { consent } from '../oauth/stock-clients.ts';
import { serve } from '../support/server.ts';
import { ROOT } from './run.ts';

const PYTHON = process.env.MCP_PYTHON ?? 'python3';

test("Python's mcp package signs in from the URL alone", async ({ skip }) => {
  const isMissing = spawnSync(PYTHON, ['-c', 'import mcp']).status !== 0;
  // One that was named must work, so that CI cannot pass by skipping.
  skip(isMissing && !process.env.MCP_PYTHON, 'python3 lacks the mcp package: name another in MCP_PYTHON');
  const server = await serve();
  onTestFinished(server.stop);
  const owner = await server.workspace();
  const { key } = await owner.createAgent({ id: 'chat' });
  await owner.createGrant({
    subject: 'chat',
    capabilities: [{ resource: 'files/notes', actions: ['read'] }],
  });

  const example = spawn(PYTHON, ['examples/12-python-mcp-sign-in.py'], {
    cwd: ROOT,
    env: { ...process.env, no_proxy: '127.0.0.1', LEASEHOLD_URL: server.url },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: 120_000,
  });
  onTestFinished(() => void example.kill());
  const exited = once(example, 'exit');
  const printed = [];
  for await (const line of createInterface(example.stdout)) {
    if (line.startsWith('Open ')) await fetch(await consent(line.slice('Open '.length), key));
    else printed.push(line);
  }
  expect(await exited).toEqual([0, null]);
  expect(printed).toEqual([
    expect.stringMatching(/^tools: .*files_read/),
    expect.stringMatching(/^reach: .*files\/notes/),
  ]);
  expect((await owner.listKeys({ connection: true })).items).toMatchObject([
    { connection: { client: 'Python example', host: '127.0.0.1' } },
  ]);
});

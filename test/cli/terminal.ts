// The command line inside the test's own process, against a real server.
import { PassThrough, Readable } from 'node:stream';
import { expect } from 'vitest';
import { run } from '../../src/cli/program.ts';
import { SECRETS, sharedServer } from '../support/server.ts';
import { folder } from './processes.ts';

interface Setting {
  env?: Record<string, string | undefined>;
  stdin?: string | Buffer;
  isTTY?: boolean;
}

function screen(isTTY = false) {
  const chunks: Buffer[] = [];
  const stream = Object.assign(new PassThrough(), { isTTY, columns: 80 }).on('data', (chunk) =>
    chunks.push(chunk),
  );
  return { stream, bytes: () => Buffer.concat(chunks), text: () => Buffer.concat(chunks).toString() };
}

/** A string is split at its spaces. */
const words = (line: string | string[]) => (typeof line === 'string' ? line.split(' ') : line);

export function shell(shared: Setting['env']) {
  const cwd = folder();
  function start(line: string | string[], { env, stdin = '', isTTY }: Setting = {}) {
    const [stdout, stderr, stop] = [screen(isTTY), screen(isTTY), new AbortController()];
    const ended = run(words(line), {
      stdin: Readable.from([Buffer.from(stdin)]),
      stdout: stdout.stream,
      stderr: stderr.stream,
      env: { ...shared, ...env },
      cwd,
      packageRoot: new URL('../..', import.meta.url),
      stopSignal: () => stop.signal,
    }).then((status) => ({ status, stdout: stdout.text(), stderr: stderr.text(), bytes: stdout.bytes() }));
    return { ended, printed: stdout.text, stop: () => (stop.abort(), ended) };
  }
  const attempt = (line: string | string[], setting?: Setting) => start(line, setting).ended;
  /** What a command that must succeed prints for people. */
  async function text(line: string | string[], setting?: Setting) {
    const { status, stdout, stderr } = await attempt(line, setting);
    expect(status, `${words(line).join(' ')}: ${stderr}`).toBe(0);
    return stdout;
  }
  const json = async (line: string | string[], setting?: Setting) =>
    JSON.parse(await text([...words(line), '--json'], setting));
  return { cwd, start, attempt, text, json };
}

/** Gives each test a fresh workspace on the shared server, with a shell. */
export function workspaces() {
  return async () => {
    const server = await sharedServer();
    const owner = await server.workspace();
    const env = {
      LEASEHOLD_URL: server.url,
      LEASEHOLD_KEY: owner.token,
      LEASEHOLD_ADMIN_KEY: SECRETS.ADMIN_KEY,
    };
    const agent = async (id: string) => server.as((await owner.createAgent({ id })).key);
    return { ...shell(env), url: server.url, owner, agent };
  };
}

export const PATIENTLY = { timeout: 60_000, interval: 100 };

// Runs an example as its reader would, against a server from test/support/server.ts.
import { execFile, spawnSync } from 'node:child_process';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { SECRETS } from '../support/server.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const INTERPRETERS: Record<string, string> = { '.mjs': process.execPath, '.sh': 'bash', '.py': 'python3' };

/** For `it.skipIf(!isInstalled('python3'))`. */
export const isInstalled = (program: string) => spawnSync(program, ['--version']).status === 0;

/** The lines that a program prints. It rejects, with the program's stderr, unless that exits with 0 by itself. */
export async function runProgram(program: string, args: string[], env: Record<string, string>) {
  const { stdout } = await promisify(execFile)(program, args, {
    cwd: ROOT,
    env: { ...process.env, no_proxy: '127.0.0.1', ...env },
    timeout: 150_000,
  });
  return stdout.trimEnd().split('\n');
}

/** For example `await runExample('01-send-and-receive.mjs', server)`. */
export const runExample = (file: string, server: { url: string }, env: Record<string, string> = {}) =>
  runProgram(INTERPRETERS[extname(file)]!, [`examples/${file}`], {
    LEASEHOLD_URL: server.url,
    ADMIN_KEY: SECRETS.ADMIN_KEY,
    ...env,
  });

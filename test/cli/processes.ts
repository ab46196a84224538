// The built command line as a real process, in a folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli.js');

/** Nothing of the developer's own set-up reaches a test. */
export const BARE_ENV = { PATH: process.env.PATH!, HOME: process.env.HOME! };

export function folder() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'leasehold-')));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export function launch(command: string[], { cwd = ROOT, env = {} } = {}) {
  const child = spawn(command[0]!, command.slice(1), { cwd, env: { ...BARE_ENV, ...env }, detached: true });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
  onTestFinished(async () => {
    try {
      process.kill(-child.pid!, 'SIGKILL');
    } catch {
      // The whole group has gone already.
    }
    await ended;
  });

  const printed = (pattern: RegExp) =>
    new Promise<RegExpMatchArray>((resolve, reject) => {
      const look = () => {
        const match = output.stdout.match(pattern);
        if (match) resolve(match);
      };
      child.stdout.on('data', look);
      look();
      void ended.then(() =>
        reject(new Error(`It ended without ${pattern}: ${output.stdout}${output.stderr}`)),
      );
    });
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), ended);
  return { pid: child.pid!, output, ended, printed, stop };
}

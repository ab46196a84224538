import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../failure.ts';

const LOCK_FILE = 'server.json';
const ANSWER_WITHIN_MS = 2000;

export const writeLockFile = (data: string, url: string): Promise<void> =>
  writeFile(join(data, LOCK_FILE), JSON.stringify({ pid: process.pid, url }));

/** The lock file outlives its server, and both pids and ports are reused, so it counts only while both are alive. */
async function servedAt(data: string): Promise<string | undefined> {
  try {
    const text = await readFile(join(data, LOCK_FILE), 'utf8');
    const { pid, url } = JSON.parse(text) as { pid: number; url: string };
    process.kill(pid, 0);
    const health = await fetch(`${url}/health`, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
    return health.ok ? url : undefined;
  } catch {
    return undefined;
  }
}

/** Two servers on one folder would run each object twice, and a revocation in one would not stop the other. */
export async function refuseIfServed(data: string): Promise<void> {
  const url = await servedAt(data);
  if (url === undefined) return;
  throw new Failure('failed', `The data in ${data} is already being served, at ${url}.`, {
    hint: 'Use that server, stop it, or give this one a folder of its own with --data.',
  });
}

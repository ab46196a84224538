import { existsSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const MEMORY = '/dev/shm';
const ENOUGH_BYTES = 2 ** 31;

/** The tests make thousands of small databases and sync every write, which is quicker in memory. */
function fitsInMemory() {
  if (process.env.TMPDIR || !existsSync(MEMORY)) return false;
  const { bavail, bsize } = statfsSync(MEMORY);
  return bavail * bsize >= ENOUGH_BYTES;
}

/** One folder for all of a run's temporary files, since a server that is killed leaves its own behind. */
export default function scratch() {
  const folder = mkdtempSync(join(fitsInMemory() ? MEMORY : tmpdir(), 'leasehold-tests-'));
  process.env.TMPDIR = folder;
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

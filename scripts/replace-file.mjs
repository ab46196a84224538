import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';

const DIST = new URL('../dist/', import.meta.url);

/** Swaps a built file in whole, so that a running server never reads half of it. One that is the same is left alone. */
export async function replaceFile(path, text) {
  if ((await readFile(path, 'utf8').catch(() => null)) === text) return;
  await mkdir(dirname(path), { recursive: true });
  // Not beside the file, since all that is in the dashboard's folder is served.
  const draft = new URL(`${basename(path)}.${process.pid}`, DIST);
  await writeFile(draft, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  await rename(draft, path);
}

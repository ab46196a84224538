// The client as it was released, built from the repository's history.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import type { createClient } from '../../src/client/index.ts';

export const RELEASE = '9fa893c';

/** False in a shallow clone, or a copy with no history. */
export const hasRelease = spawnSync('git', ['cat-file', '-e', `${RELEASE}^{commit}`]).status === 0;

export async function releasedClient(): Promise<{ createClient: typeof createClient }> {
  // Inside the checkout, so that it finds the installed packages.
  const folder = mkdtempSync(resolve('dist/released-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  execFileSync('git', ['archive', '--output', `${folder}/src.tar`, RELEASE, 'src']);
  execFileSync('tar', ['-xf', 'src.tar'], { cwd: folder });
  const outfile = `${folder}/client.js`;
  await build({
    entryPoints: [`${folder}/src/client/index.ts`],
    outfile,
    bundle: true,
    format: 'esm',
    packages: 'external',
  });
  return import(pathToFileURL(outfile).href);
}

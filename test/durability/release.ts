// The last release, built from git.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished, type TestContext } from 'vitest';

const RELEASE = '9fa893c';

/** With today's packages, which include all of the release's. */
export function buildRelease({ skip }: TestContext) {
  const hasHistory = spawnSync('git', ['cat-file', '-e', `${RELEASE}^{commit}`]).status === 0;
  skip(!hasHistory, `this clone does not have commit ${RELEASE}`);
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-release-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  execFileSync('git', ['archive', '--output', join(folder, 'release.tar'), RELEASE]);
  execFileSync('tar', ['-xf', 'release.tar'], { cwd: folder });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: folder });
  return folder;
}

// Packs once for every file here, since packing rebuilds dist/.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { TestProject } from 'vitest/node';

export default async function pack(project: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-packed-'));
  await promisify(execFile)('npm', ['pack', '--pack-destination', folder], { cwd: project.config.root });
  project.provide('tarball', join(folder, readdirSync(folder)[0]!));
  return () => rmSync(folder, { recursive: true, force: true });
}

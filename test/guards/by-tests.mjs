import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

function copyTree(to) {
  const listed = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    encoding: 'utf8',
  });
  for (const file of listed.split('\0').filter((each) => each !== '' && existsSync(each)))
    cpSync(file, join(to, file));
  symlinkSync(resolve('node_modules'), join(to, 'node_modules'), 'junction');
}

/** The results of these test files, run in a copy of the tree with these files changed. */
export function runTests(tests, files) {
  const cwd = mkdtempSync(join(tmpdir(), 'leasehold-guard-'));
  try {
    copyTree(cwd);
    for (const [file, text] of files) writeFileSync(join(cwd, file), text);
    return tests.map((test, index) => runOne(cwd, test, join(cwd, `report-${index}.json`)));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

function runOne(cwd, test, report) {
  const [file, named = '.'] = [test].flat();
  const options = [`--testNamePattern=${named}`, '--bail=1', '--reporter=json', `--outputFile=${report}`];
  const { stderr } = spawnSync(
    process.execPath,
    ['node_modules/vitest/vitest.mjs', 'run', file, ...options],
    {
      cwd,
      encoding: 'utf8',
      maxBuffer: Infinity,
      // A run that bails may never exit, and must not hold up the other guards.
      timeout: 180_000,
    },
  );
  const [result] = existsSync(report) ? JSON.parse(readFileSync(report, 'utf8')).testResults : [];
  const failed = result?.assertionResults.find(({ status }) => status === 'failed');
  if (failed) return { what: file, verdict: 'fails', detail: failed.fullName };
  // A file that does not load, or a pattern that matches no test, has shown nothing.
  if (result?.status === 'passed' && result.assertionResults.some(({ status }) => status === 'passed'))
    return { what: file, verdict: 'passes' };
  return { what: file, verdict: 'is broken', detail: result?.message || stderr.slice(-500) };
}

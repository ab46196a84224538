// Started by run.sh. The runner talks to /mcp/fixture through a proxy that adds an agent's key, since it can send none.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { startLeasehold } from '../bench/rig.mjs';
import { listen } from '../mcp/listen.mjs';
import { EXCEPTIONS, NOT_APPLICABLE, revisionsOf } from './scenarios.mjs';
import { startFixture } from './upstream.mjs';

const [node22, runnerPath, ...chosen] = process.argv.slice(2);
const runner = (...args) => promisify(execFile)(node22, [runnerPath, ...args], { maxBuffer: 2 ** 26 });

const [leasehold, fixture] = await Promise.all([startLeasehold(), startFixture()]);
const { owner, agent } = await leasehold.pair();
const { credential } = await agent('client');
await owner.putUpstream({ name: 'fixture', url: fixture.url });
await owner.createGrant({
  subject: 'client',
  capabilities: [{ resource: 'tools/fixture', actions: ['call'] }],
});

const proxy = await listen((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${credential}` };
  const onward = request(
    `${leasehold.url}/mcp/fixture`,
    { method: incoming.method, headers, agent: false },
    (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, outgoing, () => undefined);
    },
  );
  pipeline(incoming, onward, (fault) => fault && outgoing.destroy());
});

/** The runner exits with 1 when a check fails, so its report is what is read. */
async function checksOf(scenario, revision) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-conformance-'));
  try {
    const options = ['--url', proxy.url, '--scenario', scenario, '--spec-version', revision, '--force'];
    const { stderr } = await runner('server', ...options, '--timeout', '120000', '-o', folder).catch(
      (failed) => failed,
    );
    const report = readdirSync(folder, { recursive: true }).find((path) => path.endsWith('checks.json'));
    if (!report)
      return [{ id: 'report', status: 'FAILURE', errorMessage: `The runner wrote none. ${stderr}` }];
    return JSON.parse(readFileSync(join(folder, report), 'utf8'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const listed = [...(await runner('list', '--server')).stdout.matchAll(/- (\S+) \[(.*)\]/g)];
const unmet = new Set(chosen.length > 0 ? [] : Object.keys(EXCEPTIONS));
const total = { passed: 0, excepted: 0, failed: 0 };

for (const [, scenario, revisions] of listed.filter(
  ([, name]) => chosen.length === 0 || chosen.includes(name),
)) {
  const [, why] = NOT_APPLICABLE.find(([pattern]) => pattern.test(scenario)) ?? [];
  if (why) console.log(`${scenario}: not run. ${why}`);
  for (const revision of why ? [] : revisionsOf(revisions)) {
    const checks = (await checksOf(scenario, revision)).filter(({ status }) => status !== 'INFO');
    const passed = checks.filter(({ status }) => status === 'SUCCESS').length;
    total.passed += passed;
    console.log(`${scenario} (${revision}): ${passed} of ${checks.length}`);
    for (const { id, status, errorMessage = '' } of checks.filter(({ status }) => status !== 'SUCCESS')) {
      const excuse = EXCEPTIONS[`${scenario}:${id}`];
      unmet.delete(`${scenario}:${id}`);
      if (status !== 'SKIPPED') total[excuse ? 'excepted' : 'failed']++;
      console.log(excuse ? `  excepted ${id}: ${excuse}` : `  ${status} ${id}: ${errorMessage}`);
    }
  }
}

for (const name of unmet) console.log(`${name} is listed as an exception, and did not fail.`);
console.log(
  `\n${total.passed} checks passed, ${total.excepted} are listed exceptions, ${total.failed} failed.`,
);
process.exitCode = total.passed > 0 && total.failed + unmet.size === 0 ? 0 : 1;
proxy.stop();
fixture.stop();
await leasehold.stop();

// Started by run.sh. The runner talks to /mcp/{upstream} through a proxy that adds an agent's key, since it can send none.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startLeasehold } from '../bench/rig.mjs';
import { forward, listen } from '../mcp/listen.mjs';
import { startAskingFixture } from './asking-upstream.mjs';
import { ASKING, EXCEPTIONS, NOT_APPLICABLE, revisionsOf } from './scenarios.mjs';
import { startFixture } from './upstream.mjs';

const [node22, runnerPath, ...chosen] = process.argv.slice(2);
const runner = (...args) => promisify(execFile)(node22, [runnerPath, ...args], { maxBuffer: 2 ** 26 });

const leasehold = await startLeasehold();
const upstreams = { fixture: await startFixture(), asking: await startAskingFixture() };
const { owner, agent } = await leasehold.pair();
const { credential } = await agent('client');
for (const [name, { url }] of Object.entries(upstreams)) {
  await owner.putUpstream({ name, url });
  await owner.createGrant({
    subject: 'client',
    capabilities: [
      { resource: `tools/${name}`, actions: ['call'] },
      { resource: `resources/${name}`, actions: ['read'] },
      { resource: `prompts/${name}`, actions: ['get'] },
    ],
  });
}

const proxy = await listen((incoming, outgoing) =>
  forward(incoming, outgoing, leasehold.url + incoming.url, { authorization: `Bearer ${credential}` }),
);

/** Each scenario's checks, by its name. The runner exits with 1 when a check fails, so its reports are what is read. */
async function reportsOf(upstream, revision, ...which) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-conformance-'));
  try {
    const options = ['--url', `${proxy.url}/${upstream}`, '--spec-version', revision, ...which];
    await runner('server', ...options, '--timeout', '120000', '-o', folder).catch(({ stderr }) => {
      if (readdirSync(folder).length === 0) console.log(stderr);
    });
    const reports = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith('checks.json'));
    return new Map(
      reports.map((path) => [
        /^server-(.+)-\d{4}-\d\d-\d\dT/.exec(path)[1],
        JSON.parse(readFileSync(join(folder, path), 'utf8')),
      ]),
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

// The runner takes longer to start than most scenarios run, so those that its suite has are run together.
const suites = {};
async function checksOf(scenario, revision) {
  const upstream = ASKING.test(scenario) ? 'asking' : 'fixture';
  const inSuite =
    upstream === 'fixture' &&
    chosen.length === 0 &&
    (suites[revision] ??= await reportsOf(upstream, revision, '--suite', 'all')).get(scenario);
  const checks =
    inSuite || (await reportsOf(upstream, revision, '--scenario', scenario, '--force')).get(scenario);
  return checks ?? [{ id: 'report', status: 'FAILURE', errorMessage: 'The runner wrote none.' }];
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
for (const server of [proxy, ...Object.values(upstreams)]) server.stop();
await leasehold.stop();

// Follows docs/tutorial.md as a reader would, from an empty folder and the packed form. Only the ports differ.
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { basename, join } from 'node:path';
import { expect, inject, test, vi } from 'vitest';
import { folder, launch, ROOT } from '../cli/processes.ts';

/** Where a reader finds each value that the page tells them to copy. */
const COPIED = {
  OWNER_KEY: /LEASEHOLD_KEY=(\S+)/,
  AGENT_KEY: /key=(lh_agent_\S+)/,
  APPROVAL_ID: /^id +(approval_\w+)/m,
  RUN_ID: /^(\w+) +support +open/m,
  KEY_ID: /^(key_\w+) +agent +support +active/m,
};

/** Some prose, a block, and perhaps the output that the block is said to give. */
const STEP =
  /(?<prose>.*?)```(?<language>\w+)\n(?<code>.*?)```\n(?:(?:(?!```).)*```text\n(?<shown>.*?)```\n)?/gs;

/** `…` is any text within a line, and alone on a line it is any lines. Columns may be of any width. */
function patternOf(shown: string): RegExp {
  const literal = (line: string) =>
    line
      .replace(/[.*+?^${}()|[\]\\]/g, '\\$&')
      .replaceAll('…', '.*')
      .replace(/ +/g, ' +');
  const lines = shown.trimEnd().split('\n');
  return new RegExp(lines.map((line) => (line === '…' ? '(.*\n)*' : `^${literal(line)}\n`)).join(''), 'm');
}

async function freePorts(): Promise<string[]> {
  const probes = [createServer(), createServer()];
  await Promise.all(probes.map((probe) => once(probe.listen(0, '127.0.0.1'), 'listening')));
  const ports = probes.map((probe) => String((probe.address() as AddressInfo).port));
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return ports;
}

test('the tutorial prints what it shows, and the shop pays only what was allowed', async () => {
  const [cwd, tarball] = [folder(), inject('tarball')];
  copyFileSync(tarball, join(cwd, basename(tarball)));
  const [shopPort, port] = await freePorts();
  const page = readFileSync(join(ROOT, 'docs/tutorial.md'), 'utf8')
    .replaceAll('npx leasehold dev', '$& --port 8787')
    .replace(/\b(8931|8787)\b/g, (usual) => (usual === '8931' ? shopPort! : port!));

  const servers: ReturnType<typeof launch>[] = [];
  let [exported, transcript] = ['', ''];
  const filledIn = (code: string) =>
    code.replace(new RegExp(`\\b(${Object.keys(COPIED).join('|')})\\b`, 'g'), (name) => {
      const pattern = COPIED[name as keyof typeof COPIED];
      expect(transcript, name).toMatch(pattern);
      return pattern.exec(transcript)![1]!;
    });
  // Installing needs this machine's registry settings. If it goes wrong, npx must not fetch a package of that name.
  const start = (code: string) =>
    launch(['bash', '-ec', exported + filledIn(code)], {
      cwd,
      env: code.startsWith('npm ') ? process.env : { npm_config_yes: 'false' },
    });
  async function run(code: string, shown?: string) {
    const { status, stdout, stderr } = await start(code).ended;
    expect(status, `${code}${stdout}${stderr}`).toBe(0);
    if (shown) expect(stdout, code).toMatch(patternOf(shown));
    transcript += stdout;
  }

  const steps = Array.from(page.matchAll(STEP), ({ groups }) => groups!);
  expect(steps.filter(({ shown }) => shown)).toHaveLength(page.split('```text').length - 1);
  for (const { prose, language, code, shown } of steps) {
    if (language !== 'sh') writeFileSync(join(cwd, /Save this as `(.*?)`/.exec(prose!)![1]!), code!);
    else if (code!.startsWith('export ')) exported += filledIn(code!);
    else if (prose!.includes('leave it running')) {
      const server = start(code!);
      servers.push(server);
      await server.printed(patternOf(shown!));
      transcript += server.output.stdout;
    }
    // These read the audit log, which is about a second behind.
    else if (/ (audit|runs) list/.test(code!)) await vi.waitFor(() => run(code!, shown), 60_000);
    else await run(code!, shown);
  }
  await expect
    .poll(() => servers[0]!.output.stdout.match(/Paid out .*/g))
    .toEqual(['Paid out 40', 'Paid out 250', 'Paid out 40']);
});

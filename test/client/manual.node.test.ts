import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { runProgram } from '../examples/run.ts';
import { sharedServer } from '../support/server.ts';

it("runs the manual's samples, which print what their comments say", async () => {
  const manual = readFileSync(new URL('../../docs/reference/client.md', import.meta.url), 'utf8');
  const program = Array.from(manual.matchAll(/^```js\n(.*?)^```/gms), ([, code]) => code).join('\n');
  const promised = Array.from(program.matchAll(/console\.log\(.*\); \/\/ (.*)/g), ([, line]) => line);
  const server = await sharedServer();
  const env = { LEASEHOLD_URL: server.url, OWNER_KEY: (await server.workspace()).token, FORCE_COLOR: '0' };
  expect(await runProgram(process.execPath, ['--input-type=module', '--eval', program], env)).toEqual(
    promised,
  );
});

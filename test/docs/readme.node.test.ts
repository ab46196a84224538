import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runProgram } from '../examples/run.ts';
import { SECRETS, sharedServer } from '../support/server.ts';

const readme = readFileSync('README.md', 'utf8');

test("the README's program prints what its comments say", async () => {
  const server = await sharedServer();
  const [, program] = /```js\n(.*?)```/s.exec(readme)!;
  const promised = Array.from(program!.matchAll(/console\.log.*\/\/ (.*)$/gm), ([, line]) => line);
  const env = { LEASEHOLD_URL: server.url, ADMIN_KEY: SECRETS.ADMIN_KEY };
  expect(promised).toHaveLength(2);
  expect(await runProgram(process.execPath, ['--input-type=module', '--eval', program!], env)).toEqual(
    promised,
  );
});

// The tests of the command line run `npm start` and `npm run demo` themselves.
test('every npm script that the manual names exists', () => {
  const { scripts } = JSON.parse(readFileSync('package.json', 'utf8'));
  const text = readme + readFileSync('docs/design/architecture.md', 'utf8');
  const named = Array.from(
    text.matchAll(/npm (?:run ([\w:-]+)|(start|test))/g),
    ([, script, bare]) => (script ?? bare)!,
  );
  expect(named).toEqual(expect.arrayContaining(['start', 'test', 'demo']));
  expect(named.filter((name) => !scripts[name])).toEqual([]);
});

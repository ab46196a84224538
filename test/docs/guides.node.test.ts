import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runProgram } from '../examples/run.ts';
import { SECRETS, sharedServer } from '../support/server.ts';

/** The clients that the guides take for granted. */
const SETUP = `
import { connect, createWorkspace } from './examples/setup.mjs';
const owner = await createWorkspace('a guide');
const planner = connect((await owner.createAgent({ id: 'planner' })).key);
const reviewer = connect((await owner.createAgent({ id: 'reviewer' })).key);
`;

test.concurrent.for(['authority', 'delivery', 'files', 'forgetting', 'runs'])(
  'the samples in guides/%s.md, run in order, print what their comments say',
  async (name) => {
    const page = readFileSync(`docs/guides/${name}.md`, 'utf8');
    const program = Array.from(page.matchAll(/```js\n(.*?)```/gs), ([, sample]) => sample).join('');
    const promised = Array.from(program.matchAll(/console\.log.*\/\/ (.*)$/gm), ([, line]) => line);
    const env = { LEASEHOLD_URL: (await sharedServer()).url, ADMIN_KEY: SECRETS.ADMIN_KEY };
    const args = ['--input-type=module', '--eval', SETUP + program];
    expect(await runProgram(process.execPath, args, env)).toEqual(promised);
  },
);

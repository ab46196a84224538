// Whatever the API lets an owner do has a place in the dashboard.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { OPERATIONS } from '../../src/contract/operations.ts';

const FOLDER = fileURLToPath(new URL('../../src/dashboard', import.meta.url));

/** What the dashboard does without calling the operation, and how. */
const DONE_OTHERWISE: Record<string, string> = {};

const source = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => readFileSync(join(FOLDER, file), 'utf8'))
  .join('\n');

/** A button that merely names an operation does not count. */
const isCalled = (name: string) =>
  new RegExp(`\\bapi\\s*\\.${name}\\(|(\\bapi,|untilComplete\\()\\s*'${name}'`).test(source);

test('every operation of an owner is called by the dashboard, or is listed with what stands in for it', () => {
  const uncalled = Object.entries(OPERATIONS)
    .filter(([name, { who }]) => who.some((kind) => kind === 'owner') && !isCalled(name))
    .map(([name]) => name);
  expect(uncalled.sort()).toEqual(Object.keys(DONE_OTHERWISE).sort());
});

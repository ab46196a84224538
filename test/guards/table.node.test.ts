import { existsSync } from 'node:fs';
import { transform } from 'esbuild';
import { expect, it } from 'vitest';
import { ROWS } from '../../src/conformance/rows/index.ts';
import { withoutGuard } from './edits.mjs';
import { GUARDS } from './table.mjs';

it.each(GUARDS)('$name still matches the source, and names what must fail without it', async (guard) => {
  for (const text of withoutGuard(guard).values()) await transform(text, { loader: 'ts' });
  const { rows = [], tests = [] } = guard;
  expect(rows.length + tests.length).toBeGreaterThan(0);
  expect(tests.filter((test) => !existsSync([test].flat()[0]))).toEqual([]);
});

it('has a guard for every conformance row, and names no other', () => {
  expect(new Set(GUARDS.flatMap(({ rows = [] }) => rows))).toEqual(new Set(ROWS.map(({ id }) => id)));
});

it('gives each guard its own name', () => {
  expect(new Set(GUARDS.map(({ name }) => name)).size).toBe(GUARDS.length);
});

it('refuses an edit that matches nowhere, or twice', () => {
  for (const text of ['no such text', '"'])
    expect(() => withoutGuard({ name: 'stale', edits: [['package.json', text, '']] })).toThrow('matches for');
});

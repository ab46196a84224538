import { existsSync, readFileSync } from 'node:fs';
import ts from 'typescript';
import { expect, it } from 'vitest';
import { ROWS } from '../../src/conformance/rows/index.ts';
import { changesOf, markers, withoutGuard } from './markers.mjs';
import { SABOTAGES } from './sabotages.mjs';
import { GUARDS } from './table.mjs';

const MARKERS = markers();
const knownFlaws: Record<string, string[]> = {};
const ALL = [...GUARDS, ...SABOTAGES];

/** Syntax errors, and the names that are used and declared nowhere in the file. */
function flawsIn(text: string) {
  const options = { noLib: true, noResolve: true, types: [] };
  const host = ts.createCompilerHost(options);
  host.getSourceFile = (name) => ts.createSourceFile(name, text, ts.ScriptTarget.Latest);
  const program = ts.createProgram(['guarded.ts'], options, host);
  const unknown = program.getSemanticDiagnostics().filter(({ code }) => [2304, 2552, 18004].includes(code));
  return [...program.getSyntacticDiagnostics(), ...unknown].map(({ start, length }) =>
    text.substr(start!, length),
  );
}

// A removal that only crashed would make its tests fail too, and would show nothing.
it.each(ALL)('$name can be taken out, and leaves code that runs', (guard) => {
  for (const [file, text] of withoutGuard(guard, MARKERS)) {
    const before = readFileSync(file, 'utf8');
    const known = (knownFlaws[file] ??= flawsIn(before));
    expect(text).not.toBe(before);
    expect(flawsIn(text).filter((name) => !known.includes(name) && !(name in globalThis))).toEqual([]);
  }
});

it.each(GUARDS)('$name names what must fail without it', ({ rows = [], tests = [] }) => {
  expect(rows.length + tests.length).toBeGreaterThan(0);
  expect(tests.filter((test) => !existsSync([test].flat()[0]))).toEqual([]);
});

it('takes out every marked statement', () => {
  const used = new Set(ALL.flatMap((guard) => Object.keys(changesOf(guard))));
  expect(MARKERS.filter(({ name }) => !used.has(name))).toEqual([]);
});

it('has a guard for every conformance row, and names no other', () => {
  expect(new Set(GUARDS.flatMap(({ rows = [] }) => rows))).toEqual(new Set(ROWS.map(({ id }) => id)));
});

it('gives each guard its own name', () => {
  expect(new Set(GUARDS.map(({ name }) => name)).size).toBe(GUARDS.length);
});

it('refuses a marker that is missing, or is there twice', () => {
  expect(() => withoutGuard({ name: 'stale' })).toThrow('0 markers');
  expect(() => withoutGuard(GUARDS[0], [...MARKERS, ...MARKERS])).toThrow('2 markers');
});

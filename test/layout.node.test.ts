import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

/** The files that import themselves by some path. Imports of types count. */
function inCircles(imports: Map<string, string[]>) {
  return [...imports.keys()].filter((file) => {
    const reached = new Set(imports.get(file));
    for (const each of reached) for (const next of imports.get(each) ?? []) reached.add(next);
    return reached.has(file);
  });
}

test('no source file imports itself, however indirectly', () => {
  const files = ['src', 'durable-objects']
    .flatMap((root) =>
      readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => join(root, name)),
    )
    .filter((file) => /\.tsx?$/.test(file));
  const importsOf = (file: string) =>
    ts
      .preProcessFile(readFileSync(file, 'utf8'))
      .importedFiles.map(({ fileName }) => join(dirname(file), fileName));
  const imports = new Map(files.map((file) => [file, importsOf(file)]));
  expect(inCircles(imports)).toEqual([]);

  imports.get(join('src', 'contract', 'limits.ts'))!.push(join('src', 'index.ts'));
  expect(inCircles(imports)).toContain(join('src', 'index.ts'));
});

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const read = (path: string) => readFileSync(path, 'utf8');
const namesIn = (text: string, pattern: RegExp) =>
  [...new Set(Array.from(text.matchAll(pattern), ([, name]) => name))].sort();

test("the audit log's page names every type of event in the source, and no other", () => {
  // Whatever records an event is here, and has no other string of the form `noun.verb`.
  const source = ['src/contract', 'src/kernel', 'durable-objects'].flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => read(join(folder, name))),
  );
  const [, types] = read('docs/reference/audit.md').split('\n## Types\n');
  const recorded = namesIn(source.join('\n'), /'([a-z][a-z\d]*\.[a-z_]+)'/g);
  const firstCells = types!.match(/^\|[^|]+/gm)!.join('\n');
  expect(recorded).toContain('message.send');
  expect(namesIn(firstCells, /`([a-z][a-z\d]*\.[a-z_]+)`/g)).toEqual(recorded);
});

import { expect, test } from 'vitest';
import { Capability, resourceOf } from '../../src/contract/capabilities.ts';
import { warningsAbout } from '../../src/contract/warnings.ts';

const about = (resource: string, scope?: string) =>
  warningsAbout({ capabilities: [Capability.parse({ resource, actions: ['*'], scope })] });

test.each([
  ['files/*', 'write files for everything below it'],
  ['files/Plans/**/*.md', 'write files/Plans for everything'],
  ['tools/fs/read_*', 'write tools/fs for everything'],
  ['tools/fs/read/repo', 'For a tool called "read/repo", write tools/fs/read%2Frepo.'],
  ['tools/fs/repo:read', 'Write tools/fs/repo%3Aread.'],
  ['tools/fs__read', 'no upstream can have that name'],
  ['tools/fs.read', 'no upstream can have that name'],
  ['files/Team\\Plans', 'Separate folders with "/"'],
  ['files/My%20Plans', 'not decoded'],
  ['files/Plans /May', 'starts or ends with a space'],
])('%s has a warning with its fix', (resource, fix) => {
  expect(about(resource)).toEqual([expect.stringContaining(fix)]);
});

test.each(['files', 'messages', 'tools', 'tools/fs'])('%s has one only with the exact scope', (resource) => {
  expect([about(resource), about(resource, 'exact')]).toEqual([[], [expect.stringContaining('"exact"')]]);
});

test.each([
  'agents',
  'messages/planner.scout',
  'files/My Plans/100% done? #42.md',
  'tools/FS/read_file.v2',
  resourceOf('tools', 'fs', 'read/é 100%'),
])('%s has none in either scope', (resource) => {
  expect([about(resource), about(resource, 'exact')]).toEqual([[], []]);
});

test('a purpose is not a pattern', () => {
  expect(warningsAbout({ constraints: { purposes: ['*', 'planning'] } })).toEqual([
    expect.stringContaining('The purpose "*"'),
  ]);
});

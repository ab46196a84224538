export default [
  { name: 'task-belongs-to-its-agent', tests: [['test/a2a/requests.test.ts', 'only to its sender']] },
  {
    name: 'description-needs-a-grant',
    without: 'describe()',
    tests: [['test/a2a/official-client.test.ts', 'only with a grant']],
  },
];

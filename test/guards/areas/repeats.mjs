export default [
  {
    name: 'older-object-is-called-by-name',
    tests: [['test/durable-objects/lost-answers.test.ts', 'cannot answer as text']],
  },
  {
    name: 'agents-choose-no-ids',
    tests: [['test/kernel/repeats.test.ts', 'an agent may not choose an id']],
  },
];

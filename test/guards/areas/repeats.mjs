export default [
  {
    name: 'agents-choose-no-ids',
    tests: [['test/kernel/repeats.test.ts', 'an agent may not choose an id']],
  },
];

const WHOLE_TREE = "[{ path: '', scope: 'descendants' }]";

export default [
  {
    name: 'search-stays-in-its-roots',
    without: `matcher(${WHOLE_TREE})`,
    rows: ['permission-shaped-search'],
  },
  {
    name: 'scores-come-from-the-roots',
    without: `{ ...measure(db, ${WHOLE_TREE}), holding }`,
    rows: ['permission-shaped-search'],
  },
  {
    name: 'lineage-is-proved-before-each-effect',
    rows: ['erased-lineage'],
  },
  {
    name: 'running-child-proves-its-lineage',
    without: { 'readers-and-children-are-proved': 'turn.captured' },
    tests: [['test/durable-objects/files/lineage.test.ts', 'already running when its ancestor first read']],
  },
  {
    name: 'child-inherits-its-parents-reads',
    without: '{ kept: [], fresh: [] }',
    rows: ['erased-lineage'],
  },
  {
    name: 'parent-must-be-open',
    without: {
      'parent-must-be-open': { before: 'if (!parent) return { named, lineage: { kept, fresh: [] } };' },
    },
    rows: ['unprovable-lineage'],
  },
];

const CREDENTIALS = 'test/kernel/credentials.test.ts';

export default [
  {
    name: 'snapshot-fence',
    tests: [['test/kernel/grants.test.ts', 'a revocation overtakes it']],
  },
  {
    name: 'authority-rechecks-who-creates',
    tests: [[CREDENTIALS, 'creates nothing lasting no (agent|grant)']],
  },
  {
    name: 'directory-rechecks-who-opens',
    tests: [[CREDENTIALS, 'creates nothing lasting no session']],
  },
];

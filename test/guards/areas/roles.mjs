const ROLES = 'test/kernel/roles.test.ts';
const REVOKES = 'test/kernel/key-revokes.test.ts';

export default [
  { name: 'role-is-checked', rows: ['lesser-role'] },
  { name: 'key-expires', tests: [[ROLES, 'a key stops when it expires']] },
  { name: 'operator-revokes-no-owner-key', tests: [[ROLES, 'no owner key of any role']] },
  { name: 'old-worker-gets-no-lesser-role', tests: [[ROLES, 'a Worker that checks no roles']] },
  { name: 'cascade-revokes-what-was-made', without: '[]', rows: ['leaked-owner-key'] },
  {
    name: 'cascade-spares-the-caller',
    without: '[named, ...made]',
    tests: [[REVOKES, 'a cascade spares the caller']],
  },
  { name: 'lasting-owner-key-remains', tests: [[REVOKES, 'one owner key without an expiry']] },
];

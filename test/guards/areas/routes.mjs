const REPEATS = 'test/durable-objects/session/repeats.test.ts';

export default [
  {
    name: 'ending-leaves-out-what-a-stop-took',
    tests: [['test/durable-objects/session/stop-and-ending.test.ts', 'then: false']],
  },
  { name: 'greatest-id-follows-each-write', tests: [[REPEATS, 'that is awake']] },
  { name: 'greatest-id-is-read-on-waking', without: "''", tests: [[REPEATS, 'that is restarted']] },
  {
    name: 'lease-check-on-write',
    rows: ['route-lease-revoked', 'moved-route', 'ended-collaboration'],
  },
  {
    name: 'ending-reaches-a-pending-session',
    without: '{ ...$&, ending: lease.route && terms.ending }',
    rows: ['parked-then-revoked'],
  },
  {
    name: 'lease-check-on-dispatch',
    // Four things each stop it: the check, the count of free slots, and bringing the rows or one row up to date.
    without: {
      'lease-check-on-dispatch': '!isFrozenTo(tx, pull)',
      'mail-waits': '!lease.held',
      'ending-reaches-each-row': '{ ...$&, ending: null }',
    },
    tests: [['test/durable-objects/session/lease.test.ts', 'whose pull was already on its way']],
  },
  {
    name: 'revoke-bars-the-pair',
    rows: ['barred-pair'],
  },
  {
    name: 'lease-check-on-ack',
    rows: ['dispatched-then-revoked'],
  },
  {
    name: 'move-ends-sessions',
    without: 'route.epoch > lease.route.epoch ? { ...lease, route } : lease',
    rows: ['moved-route'],
  },
  {
    name: 'ended-collaboration-bars-its-pairs',
    rows: ['ended-collaboration'],
  },
  {
    name: 'repeated-id-is-the-same-message',
    without: 'write(tx, send, row ? { ...message, id: crypto.randomUUID() } : message)',
    rows: ['replayed-message'],
  },
  {
    name: 'suspension-holds-mail',
    without: { 'mail-waits': "statusOf(lease) === 'active'" },
    rows: ['suspend'],
  },
  {
    name: 'halt-ends-sessions',
    rows: ['halt'],
  },
];

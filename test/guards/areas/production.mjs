export default [
  {
    name: 'ticket-works-once-and-briefly',
    without: "this.db.parsed('SELECT proof FROM tickets WHERE hash = ?', proof.tokenHash)",
    tests: [['test/durable-objects/inbox/tickets.test.ts', 'works once']],
  },
  {
    name: 'stalled-body-is-ended',
    without: 'read',
    tests: [['test/http/stalls.test.ts', 'a byte now and then']],
  },
];

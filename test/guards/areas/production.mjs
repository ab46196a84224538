const JURISDICTION = 'test/kernel/jurisdiction.test.ts';
const FULL = ['test/kernel/full-objects.test.ts', 'once objects are full'];

export default [
  {
    name: 'objects-stay-in-the-jurisdiction',
    without: 'env[binding]',
    tests: [[JURISDICTION, 'only the record']],
  },
  { name: 'object-keeps-its-jurisdiction', tests: [[JURISDICTION, 'its own neighbours']] },
  { name: 'changed-jurisdiction-is-named', tests: [[JURISDICTION, 'named to every caller']] },
  { name: 'full-agent-begins-no-call', tests: [FULL] },
  { name: 'full-directory-opens-only-for-owners', tests: [FULL] },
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

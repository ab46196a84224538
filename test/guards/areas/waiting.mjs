const GATE = 'test/kernel/last-gate.test.ts';
const LOST = 'test/durable-objects/lost-answers.test.ts';

export default [
  { name: 'last-gate-admits-again', without: 'call.caller', tests: [[GATE, 'is not handed']] },
  { name: 'last-gate-judges-the-grant-again', tests: [[GATE, "grant's revocation"]] },
  { name: 'waiter-passes-the-last-gate', tests: [[GATE, 'waits for a reply']] },
  { name: 'call-passes-the-last-gate', tests: [[GATE, 'a forget of what it read']] },
  { name: 'list-passes-the-last-gate', tests: [[GATE, 'is not handed the list']] },
  { name: 'export-passes-the-last-gate', tests: [[GATE, 'an export ends']] },
  {
    name: 'removed-upstream-hears-what-was-owed',
    without: 'this.all().some((each) => each.id === id) ? $& : []',
    tests: [[GATE, 'that was owed']],
  },
  { name: 'lost-dispatch-is-undone', tests: [[LOST, 'on its way to the inbox']] },
  { name: 'lost-poll-is-undone', tests: [[LOST, 'on its way to the Worker']] },
  { name: 'lost-confirmation-spends-nothing', tests: [[LOST, 'by a confirmation whose answer']] },
  { name: 'released-hold-is-not-taken-late', tests: [[LOST, 'by a confirmation that arrives']] },
];

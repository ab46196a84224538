// The gateway's guards that tests catch, in the form of table.mjs.

const [SESSIONS, IN_FLIGHT, QUESTIONS, PINS, FAILURES] = [
  'sessions',
  'in-flight',
  'questions',
  'pins',
  'failures',
].map((name) => `test/mcp/${name}.test.ts`);

export default [
  {
    name: 'mcp-session-belongs-to-its-key',
    without: 'client?.sessionId',
    tests: [[SESSIONS, 'to another key']],
  },
  { name: 'only-a-call-that-never-ran-is-sent-again', tests: [[SESSIONS, 'is not sent again']] },
  { name: 'stopped-call-hands-nothing-over', tests: [[IN_FLIGHT, 'hands over no']] },
  { name: 'call-falls-with-its-grant', without: '[]', tests: [[IN_FLIGHT, 'is stopped by an ancestor']] },
  { name: 'call-begins-under-a-live-credential', tests: [[IN_FLIGHT, 'does not leave after an']] },
  { name: 'overtaken-call-is-judged-again', tests: [[IN_FLIGHT, 'does not leave after an']] },
  { name: 'upstream-is-told-to-cancel', tests: [[QUESTIONS, 'reaches the upstream']] },
  { name: 'progress-passes-the-agents-object', tests: [[QUESTIONS, 'keeps its message']] },
  {
    name: 'only-the-session-that-was-asked-answers',
    without: '!question',
    tests: [[QUESTIONS, 'only by the session that was asked']],
  },
  {
    name: 'pin-covers-the-whole-definition',
    without: 'Boolean(pin?.accepted)',
    tests: [[PINS, 'is withheld']],
  },
  {
    name: 'later-put-accepts-nothing',
    without: { 'later-put-accepts-nothing': 'stored.pin', 'later-put-lists-nothing': 'false' },
    tests: [[PINS, 'is withheld']],
  },
  { name: 'only-the-current-digest-is-accepted', without: 'found', tests: [[PINS, 'not the current one']] },
  { name: 'failing-upstream-is-noted', tests: [[FAILURES, 'to agents and owners']] },
  {
    name: 'failing-upstream-slows-one-list',
    without: 'await retries',
    tests: [[FAILURES, 'is not waited for']],
  },
];

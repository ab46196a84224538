const MATCHER = 'test/authority/rules.node.test.ts';
const [APPROVALS, RULES] = ['approvals', 'rules'].map((name) => `test/mcp/policy/${name}.test.ts`);

export default [
  { name: 'path-stays-in-its-folder', tests: [[MATCHER, 'under.*passes just']] },
  { name: 'twin-key-fails-the-rule', tests: [[MATCHER, 'an optional size']] },
  {
    name: 'every-links-rules-apply',
    without: '$&.filter(({ grantId }) => grantId === chain.at(-1)?.id)',
    rows: ['rule-along-a-chain'],
  },
  {
    name: 'deny-wins-over-ask',
    without: "verdicts.find(({ verdict }) => verdict === 'ask') ?? $&",
    rows: ['rule-along-a-chain'],
  },
  {
    name: 'denied-call-is-refused',
    without: {
      'denied-call-is-refused': { before: "if (refusal.code === 'rule_refused') return undefined;" },
    },
    rows: ['rule-along-a-chain'],
  },
  {
    name: 'rules-are-judged-as-they-stand',
    without: '$& && !attempt.rulings',
    tests: [[RULES, 'added before confirm']],
  },
  { name: 'last-gate-judges-new-rules', tests: [[RULES, 'added before beginCall is judged too: \\{\\}']] },
  { name: 'read-only-needs-a-believed-upstream', without: 'true', tests: [[RULES, 'readOnly believes']] },
  { name: 'denied-tools-are-not-listed', without: 'callable', tests: [[RULES, 'readOnly believes']] },

  { name: 'call-waits-for-its-approval', rows: ['approved-call'] },
  { name: 'approval-is-spent-once', rows: ['approved-call'], tests: [[APPROVALS, 'retries that race']] },
  { name: 'approval-is-for-one-call', without: "'any'", tests: [[APPROVALS, 'its very arguments']] },
  { name: 'other-checks-come-before-asking', tests: [[APPROVALS, 'nobody is asked']] },
  { name: 'approval-ends-with-its-chain', tests: [[APPROVALS, 'end of its chain']] },
  { name: 'approval-ends-with-its-run', tests: [[APPROVALS, 'end of its run']] },
  { name: 'approval-ends-with-its-upstream', tests: [[APPROVALS, 'end of its upstream']] },
  { name: 'only-approvers-read-arguments', without: 'true', tests: [[APPROVALS, 'reads the arguments']] },
  { name: 'pending-approvals-are-bounded', tests: [[APPROVALS, 'a hundred pending']] },
  { name: 'held-call-is-admitted-again', tests: [[APPROVALS, 'turn is closed meanwhile']] },

  { name: 'old-authority-is-given-no-rules', tests: [[RULES, 'from before rules']] },
  { name: 'quota-is-kept', without: 'undefined', rows: ['shared-quota'] },
  {
    name: 'quota-is-charged-on-every-link',
    without: '$&.filter((slot) => slot.grantId === grantId)',
    rows: ['shared-quota'],
  },
  { name: 'quota-frees-nothing-early', without: '$& - slotMs', tests: [[MATCHER, 'no window holds more']] },
];

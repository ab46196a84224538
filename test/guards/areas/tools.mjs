export default [
  {
    name: 'only-callable-tools-are-listed',
    without: 'tools',
    rows: ['hidden-tool'],
  },
  {
    name: 'follow-up-rechecks-its-grant',
    without: {
      'follow-up-rechecks-its-grant': '{ ...$&, grantId: undefined }',
      'dead-grant-ends-its-tasks': 'false',
    },
    rows: ['task-after-revocation'],
  },
  {
    name: 'only-own-tasks-are-relayed',
    without: {
      'only-own-tasks-are-relayed': "(call.caller.agent = agentOfId('task', taskId))",
      'turn-holds-the-tasks-grant': 'false',
    },
    rows: ['another-agents-task'],
  },
  {
    name: 'flow-ceiling',
    rows: ['flow-ceiling'],
  },
  { name: 'take-back-stops-calls', rows: ['call-in-flight'] },
  { name: 'departed-call-is-not-called-refused', without: 'false', rows: ['departed-call'] },
  { name: 'callers-share-no-session', without: "'everyone'", rows: ['own-upstream-session'] },
  { name: 'upstream-session-is-ended', rows: ['upstream-session-ended'] },
  { name: 'withheld-tool-is-not-called', rows: ['withheld-tool'] },
];

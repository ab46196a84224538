const STOPPING = 'test/kernel/runs/stopping.test.ts';

export default [
  { name: 'stop-ends-the-runs-turns', rows: ['run-stopped'] },
  { name: 'stop-reaches-each-row', without: 'false', rows: ['run-mail-recalled'] },
  { name: 'stop-halts-what-the-run-spawned', rows: ['run-spawned-and-delegated'] },
  { name: 'stop-revokes-what-the-run-delegated', rows: ['run-spawned-and-delegated'] },
  { name: 'shared-key-has-one-lineage', rows: ['shared-key'] },
  { name: 'recall-stops-the-readers-runs', without: '[]', rows: ['forget-with-recall'] },
  { name: 'join-is-recorded', tests: [[STOPPING, 'reaches an agent that joined']] },
  {
    name: 'cause-was-dispatched-to-this-agent',
    without: 'true',
    tests: [['test/kernel/runs/joining.test.ts', 'needs a cause']],
  },
  { name: 'stop-is-complete-only-everywhere', without: 'true', tests: [[STOPPING, 'is not complete while']] },
  { name: 'stop-takes-back-the-runs-calls', tests: [[STOPPING, 'takes back its call']] },
  { name: 'stop-cancels-the-runs-tasks', tests: [[STOPPING, 'takes back its call']] },
  { name: 'recalled-message-takes-no-ack', tests: [[STOPPING, 'refuses the acks']] },
  { name: 'recalled-message-takes-no-reply', tests: [[STOPPING, 'refuses the acks']] },
  { name: 'stopped-run-opens-no-turn', tests: [[STOPPING, 'opens no turn']] },
  {
    name: 'authority-refuses-a-stopped-run',
    tests: [
      [STOPPING, 'joins no agent'],
      [STOPPING, 'spawns no agent'],
    ],
  },
  { name: 'stopped-run-opens-no-session', tests: [[STOPPING, 'opens no session']] },
  { name: 'stopped-run-sends-nothing', tests: [[STOPPING, 'sends nothing$']] },
  { name: 'new-session-knows-recent-stops', tests: [[STOPPING, 'has opened since']] },
  { name: 'stopped-run-replies-to-nothing', tests: [[STOPPING, 'replies to no other']] },
  { name: 'stopped-run-begins-no-call', tests: [[STOPPING, 'begins no call']] },
  {
    name: 'recall-erases-from-the-read-onward',
    without: 'stop.eraseFromMs !== undefined',
    tests: [['test/kernel/runs/forgetting.test.ts', 'from its read onward']],
  },
];

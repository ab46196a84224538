// The guards that the simulation must miss, in the form of table.mjs. Each names the invariant that breaks without it.

const ROUTE = /after its ending completed|an ending counts exactly/;
const MAIL = /after its stop or recall completed/;

export const SABOTAGES = [
  { name: 'lease-check-on-write', breaks: ROUTE },
  { name: 'lease-check-on-reply', breaks: ROUTE },
  { name: 'move-ends-sessions', without: 'lease', breaks: ROUTE },
  { name: 'complete-waits', without: 'true', breaks: ROUTE },
  { name: 'mail-waits', without: "statusOf(lease) === 'active'", breaks: /suspended agent is held/ },
  { name: 'ancestor-walk', breaks: /dead chain/ },
  { name: 'shared-allowance', without: '$&.filter((id) => id === grantId)', breaks: /overspent/ },
  { name: 'readers-and-children-are-proved', breaks: /erased lineage/ },
  { name: 'flow-ceiling', breaks: /flow ceiling/ },
  { name: 'stopped-call-hands-nothing-over', breaks: /after its take-back completed/ },
  { name: 'call-falls-with-its-grant', without: '[]', breaks: /after its take-back completed/ },
  { name: 'departed-call-is-not-called-refused', without: 'false', breaks: /stays charged/ },
  { name: 'callers-share-no-session', without: "'everyone'", breaks: /share an upstream session/ },
  { name: 'upstream-session-is-ended', breaks: /each ended session/ },
  { name: 'stopped-run-sends-nothing', breaks: MAIL },
  { name: 'stop-reaches-each-row', without: 'false', breaks: MAIL },
  { name: 'new-session-knows-recent-stops', breaks: MAIL },
  { name: 'recalled-message-takes-no-reply', breaks: MAIL },
  { name: 'join-is-recorded', breaks: /nothing joins a run/ },
  { name: 'stop-is-complete-only-everywhere', without: 'true', breaks: /after its stop/ },
  { name: 'stop-halts-what-the-run-spawned', breaks: /no living spawn/ },
  { name: 'stop-revokes-what-the-run-delegated', breaks: /no live delegation/ },
  { name: 'stop-takes-back-the-runs-calls', breaks: /after its take-back completed/ },
  {
    name: 'stop-spares-other-runs',
    without: { 'stop-reaches-each-row': '!isFinal(row.state) && this.hasStops' },
    breaks: /touches no other run/,
  },
  {
    name: 'recall-erases-from-the-read-onward',
    without: 'stop.eraseFromMs !== undefined',
    breaks: /read onward/,
  },
  { name: 'rules-are-judged-as-they-stand', breaks: /rules of its chain/ },
  { name: 'approval-is-spent-once', breaks: /approval is spent once/ },
  { name: 'approval-ends-with-its-run', breaks: /approval is spent once/ },
  {
    name: 'quota-is-charged-on-every-link',
    without: '$&.filter((slot) => slot.grantId === grantId)',
    breaks: /window of a quota/,
  },
  { name: 'take-back-drops-the-copies', breaks: /dead chain/ },
];

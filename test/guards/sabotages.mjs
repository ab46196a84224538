// The guards that the simulation must miss, in the form of table.mjs. Each names the invariant that breaks without it.

const ROUTE = /after its ending completed|an ending counts exactly/;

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
];

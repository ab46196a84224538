// One allow decision with Cedar, on a preparsed policy set. It prints microseconds, and runs in a process of its own.
import { preparsePolicySet, statefulIsAuthorized } from '@cedar-policy/cedar-wasm/nodejs';
import { microsecondsOf } from '../timing.mjs';

const count = Number(process.argv[2]);
const permit = (n) =>
  `permit(principal == Agent::"alice", action == Action::"send", resource == Inbox::"peer${n}");`;
preparsePolicySet('grants', {
  staticPolicies: Array.from({ length: count }, (_, n) => permit(n)).join('\n'),
});

const call = {
  principal: { type: 'Agent', id: 'alice' },
  action: { type: 'Action', id: 'send' },
  resource: { type: 'Inbox', id: `peer${count - 1}` },
  context: {},
  entities: [],
  preparsedPolicySetId: 'grants',
};
console.log(microsecondsOf(() => statefulIsAuthorized(call).response.decision === 'allow'));

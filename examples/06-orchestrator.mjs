// An orchestrator spawns five researchers that share one allowance of twelve messages, and then stops one.
import { connect, createWorkspace } from './setup.mjs';

const owner = await createWorkspace('orchestrator');
const orchestrator = connect((await owner.createAgent({ id: 'orchestrator' })).key);
await owner.createAgent({ id: 'archive' });

const capabilities = [{ resource: 'messages/archive', actions: ['send'] }];
await owner.createGrant({
  subject: 'orchestrator',
  capabilities: [{ resource: 'agents', actions: ['spawn'] }],
});
// A depth of 1 lets the orchestrator pass this on, and lets its children pass on nothing.
const allowance = await owner.createGrant({
  subject: 'orchestrator',
  capabilities,
  constraints: { maxUses: 12, delegationDepth: 1 },
});

const researchers = await orchestrator.withTurn('survey', async (turn) => {
  const spawned = [];
  for (const id of ['markets', 'patents', 'papers', 'forums', 'filings']) {
    const child = await turn.createAgent({
      id,
      ttlSeconds: 3600,
      grants: [{ parentId: allowance.id, capabilities }],
    });
    // Each works in one long turn, so everything below reaches a child that is already running.
    const { token } = await connect(child.key).openTurn({ purpose: 'survey' });
    spawned.push({ id: child.id, turn: connect(token) });
  }
  return spawned;
});

/** Every researcher files a finding at the same moment. */
async function round(name) {
  const outcomes = await Promise.all(
    researchers.map(({ id, turn }) =>
      turn.send({ to: 'archive', payload: `A finding from ${id}` }).then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    ),
  );
  const counts = [...new Set(outcomes)]
    .sort()
    .map((kind) => `${outcomes.filter((each) => each === kind).length} ${kind}`);
  const { remaining } = await owner.getGrant({ id: allowance.id });
  console.log(`${name}: ${counts.join(', ')}; ${remaining.uses} uses left`);
}

await round('round 1');

// A halt is for good: it revokes the child's keys, grants and sessions. Its siblings go on.
const { agent, stopped } = await orchestrator.untilComplete('haltAgent', { id: 'orchestrator.forums' });
console.log(`${agent.id} is ${agent.status}, and ${stopped} of its messages never left`);

await round('round 2');
await round('round 3');

// The owner never saw the children being made. Revoking the one grant at the root reaches them all.
await owner.untilComplete('revokeGrant', { id: allowance.id });
await round('after the revoke');

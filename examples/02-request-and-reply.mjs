// A reviewer listens, and what its handler returns is the reply. A planner asks from inside a turn, and waits.
import { connect, createWorkspace } from './setup.mjs';

const owner = await createWorkspace('request and reply');
const planner = connect((await owner.createAgent({ id: 'planner' })).key);
const reviewer = connect((await owner.createAgent({ id: 'reviewer' })).key);

// A message carries no authority, so replying takes a grant of its own.
await owner.createGrant({
  subject: 'planner',
  capabilities: [{ resource: 'messages/reviewer', actions: ['send'] }],
  constraints: { purposes: ['launch-review'] },
});
await owner.createGrant({
  subject: 'reviewer',
  capabilities: [{ resource: 'messages/planner', actions: ['reply'] }],
});

const listener = reviewer.listen(({ sender, purpose, payload }) => {
  console.log(`reviewer is asked by ${sender}, for ${purpose}`);
  return { approved: payload.steps.includes('roll back if it fails') };
});

// A turn is one unit of work, with one purpose and one trace. It is closed when the function ends.
await planner.withTurn('launch-review', async (turn) => {
  for (const steps of [['deploy'], ['deploy', 'roll back if it fails']]) {
    const { reply } = await turn.request({ to: 'reviewer', payload: { steps }, waitSeconds: 120 });
    console.log(`"${steps.join(', ')}" is ${reply.payload.approved ? 'approved' : 'rejected'}`);
  }
});

await listener.stop();

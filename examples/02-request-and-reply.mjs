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
  capabilities: [
    { resource: 'messages/planner', actions: ['reply'] },
    { resource: 'files/rules', actions: ['read'] },
  ],
});
await owner.putFile({ path: 'rules/launch.txt', content: 'roll back if it fails' });

const listener = reviewer.listen(async ({ sender, purpose, payload }, context) => {
  // This joins the message's run, so that an owner who stops that run also stops what is done here.
  const turn = await context.turn();
  const rule = new TextDecoder().decode((await turn.getFile({ path: 'rules/launch.txt' })).content);
  console.log(`reviewer is asked by ${sender}, for ${purpose}`);
  return { approved: payload.steps.includes(rule) };
});

// A turn is one unit of work, with one purpose. This one begins a run, and is closed when the function ends.
await planner.withTurn('launch-review', async (turn) => {
  for (const steps of [['deploy'], ['deploy', 'roll back if it fails']]) {
    const { reply } = await turn.request({ to: 'reviewer', payload: { steps }, waitSeconds: 120 });
    console.log(`"${steps.join(', ')}" is ${reply.payload.approved ? 'approved' : 'rejected'}`);
  }
});

await listener.stop();

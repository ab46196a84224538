// A planner sends a message before its recipient has a device. The message parks, and arrives when one appears.
import { connect, createWorkspace } from './setup.mjs';

// The owner creates two agents, and lets one message the other. Nothing is allowed without a grant.
const owner = await createWorkspace('send and receive');
const planner = connect((await owner.createAgent({ id: 'planner' })).key);
const reviewer = connect((await owner.createAgent({ id: 'reviewer' })).key);
await owner.createGrant({
  subject: 'planner',
  capabilities: [{ resource: 'messages/reviewer', actions: ['send'] }],
});

const { sessionId, messageId, parked } = await planner.send({
  to: 'reviewer',
  payload: { task: 'Review the launch plan' },
});
console.log(`planner sent a message (parked: ${parked})`);

// The reviewer's first receive registers its device. A message is offered again until it is acknowledged.
const { items } = await reviewer.receive({ waitSeconds: 30 });
for (const message of items) {
  console.log(`reviewer got "${message.payload.task}" from ${message.sender}`);
  await reviewer.ack({
    acks: [{ sessionId: message.sessionId, messageId: message.messageId, outcome: 'done' }],
  });
}

const delivery = await planner.getDelivery({ sessionId, messageId });
console.log(`planner sees the delivery as ${delivery.state}`);

// The grant runs one way.
await reviewer.send({ to: 'planner', payload: 'Hello' }).catch((error) => {
  console.log(`reviewer may not write first: ${error.code}`);
});

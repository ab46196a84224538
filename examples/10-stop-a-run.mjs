// Two orders pass through the same three agents. The owner stops all that one of them set going, and the other goes on.
import { EventEmitter, once } from 'node:events';
import { connect, createWorkspace } from './setup.mjs';

const owner = await createWorkspace('stop a run');
const hire = async (id) => connect((await owner.createAgent({ id })).key);
const [desk, billing, payer] = [await hire('desk'), await hire('billing'), await hire('payer')];
const allow = (subject, to) =>
  owner.createGrant({ subject, capabilities: [{ resource: `messages/${to}`, actions: ['send'] }] });
await allow('desk', 'billing');
await allow('billing', 'payer');

const progress = new EventEmitter();
const listener = billing.listen(async ({ payload }, context) => {
  // What is done in this turn belongs to the message's run. Sent by `billing` itself, it would begin another.
  const turn = await context.turn();
  await turn.send({ to: 'payer', payload });
  progress.emit(payload, turn.traceId);
});

/** A root turn begins a run, whose id is its traceId. */
async function order(payload) {
  const passedOn = once(progress, payload);
  const runId = await desk.withTurn('orders', async (turn) => {
    await turn.send({ to: 'billing', payload });
    return turn.traceId;
  });
  const [joined] = await passedOn;
  console.log(`billing passed on "${payload}" (in the same run: ${joined === runId})`);
  return runId;
}
const suspect = await order('refund 900');
await order('pay 40');
await listener.stop();

const preview = await owner.stopRun({ id: suspect, dryRun: true });
console.log(`a stop would catch ${preview.stopped} message that has not left`);
const { run, stopped, delivered } = await owner.untilComplete('stopRun', {
  id: suspect,
  reason: 'Not a real order',
});
console.log(`the run is ${run.status}: ${stopped} message stopped, ${delivered} already delivered`);

// Both orders waited on one session, which still stands.
const { items } = await payer.receive({ waitSeconds: 30 });
console.log(`payer gets: ${items.map(({ payload }) => payload).join(', ')}`);

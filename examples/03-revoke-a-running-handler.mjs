// An owner revokes a session while a handler is working on one of its messages, and two more wait their turn.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createWorkspace } from './setup.mjs';

const owner = await createWorkspace('revoke a running handler');
const planner = connect((await owner.createAgent({ id: 'planner' })).key);
const deployer = connect((await owner.createAgent({ id: 'deployer' })).key);
await owner.createGrant({
  subject: 'planner',
  capabilities: [{ resource: 'messages/deployer', actions: ['send'] }],
});
await owner.createGrant({
  subject: 'deployer',
  capabilities: [{ resource: 'messages/planner', actions: ['reply'] }],
});

const progress = new EventEmitter();
const [started, aborted] = [once(progress, 'started'), once(progress, 'aborted')];

async function deploy({ payload }, { signal, turn }) {
  // Joins the message's run. The reply goes in this turn.
  await turn();
  console.log(`deployer begins on ${payload.region}`);
  progress.emit('started');
  signal.addEventListener('abort', () => progress.emit('aborted', signal.reason));
  // An hour of work. Pass the signal on to whatever can be cut short: fetch, a child process, a model call.
  await sleep(3_600_000, undefined, { signal });
  return 'deployed';
}
const listener = deployer.listen(deploy, { concurrency: 1 });

const messages = ['europe', 'asia', 'america'].map((region) => ({ payload: { region } }));
const { sessionId, messageId } = (await planner.sendBatch({ to: 'deployer', messages })).items[0];
await started;

// The answer says what had already left. Bytes cannot be recalled, but no handler starts on them now.
const { stopped, exposed, delivered } = await owner.untilComplete('revokeSession', { id: sessionId });
console.log(`owner revoked: ${stopped} stopped, ${exposed} exposed, ${delivered} delivered`);

const [reason] = await aborted;
console.log(`the handler's signal fired: ${reason.code}`);

// Both grants still stand. It is the route that refuses.
await deployer.reply({ sessionId, messageId, payload: 'deployed' }).catch((error) => {
  console.log(`a late reply is refused: ${error.code}`);
});
await planner.send({ to: 'deployer', payload: { region: 'africa' } }).catch((error) => {
  console.log(`another send is refused: ${error.code}`);
});

await listener.stop();

// A2A at both ends. A stock client sends through Leasehold, and a listener hands each message on to a stock server.
// When the owner revokes the route, the server's task is cancelled.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Part, SendMessageRequest, TaskState } from '@a2a-js/sdk';
import { ClientFactory } from '@a2a-js/sdk/client';
import { Failed } from 'leasehold/client';
import { startServer } from './13-a2a-server.mjs';
import { connect, createWorkspace, url } from './setup.mjs';

const RUNNING = [TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING];

/** A handler that does each message's work on an A2A server. */
const bridgeTo = (remote) =>
  async function handle({ sessionId, messageId, sender, payload }, { signal, turn }) {
    // Joins the message's run. The reply goes in this turn.
    await turn();
    const message = {
      role: 'ROLE_USER',
      parts: payload?.parts ?? [typeof payload === 'string' ? { text: payload } : { data: payload }],
      // Senders choose their own ids, so these keep one sender's apart from another's.
      messageId: `${sessionId}:${messageId}`,
      contextId: `${sender}:${payload?.contextId ?? messageId}`,
    };
    signal.throwIfAborted();
    // The send is not aborted, since only its answer says which task to cancel.
    let task = await remote.sendMessage(
      SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } }),
    );
    // A server may answer with a message instead of a task.
    if (task.parts) return { parts: task.parts.map(Part.toJSON) };
    try {
      while (RUNNING.includes(task.status.state)) {
        await sleep(200, undefined, { signal });
        task = await remote.getTask({ id: task.id }, { signal });
      }
    } catch (error) {
      // The message was taken back, or will be offered again. Either way nobody wants this task.
      await remote.cancelTask({ id: task.id });
      throw error;
    }
    if (task.status.state !== TaskState.TASK_STATE_COMPLETED)
      throw new Failed(`The server answered ${TaskState[task.status.state]}`);
    const parts = task.artifacts.flatMap((artifact) => artifact.parts);
    return parts.length > 0 ? { parts: parts.map(Part.toJSON) } : undefined;
  };

const owner = await createWorkspace('a2a bridge');
const planner = await owner.createAgent({ id: 'planner' });
const counter = await owner.createAgent({ id: 'counter' });
await owner.createGrant({
  subject: 'planner',
  capabilities: [{ resource: 'messages/counter', actions: ['send'] }],
});
await owner.createGrant({
  subject: 'counter',
  capabilities: [{ resource: 'messages/planner', actions: ['reply'] }],
});

const server = await startServer();
const listener = connect(counter.key).listen(bridgeTo(await new ClientFactory().createFromUrl(server.url)));

// The sender has only the agent's address and its own key.
const client = await new ClientFactory().createFromUrl(`${url}/a2a/counter/`);
const ask = (part) =>
  client.sendMessage(
    SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [part] } }),
    { serviceParameters: { Authorization: `Bearer ${planner.key}` } },
  );
const show = ({ status, artifacts }) =>
  console.log(`${TaskState[status.state]}: ${(artifacts[0] ?? status.message).parts[0].content.value}`);

const first = await ask({ text: 'what an owner takes back stops' });
show(first);
show(await ask({ data: { words: 'none' } }));

const [busy, cancelled] = [once(server.events, 'busy'), once(server.events, 'cancelled')];
const slow = ask({ text: 'count these slowly' });
await busy;
await owner.untilComplete('revokeSession', { id: first.metadata.leasehold.sessionId });
show(await slow);
await cancelled;
console.log("the server's task was cancelled too");

await listener.stop();
server.stop();

// A stock A2A server for 13-a2a-bridge.mjs. It knows nothing of Leasehold, and counts words, slowly if asked to.
import { EventEmitter, once } from 'node:events';
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';

const events = new EventEmitter();

const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const text = userMessage.parts[0].content.value;
    const end = (state) =>
      bus.publish(
        AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state } })),
      );
    bus.publish(
      AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })),
    );
    if (typeof text !== 'string') return end('TASK_STATE_REJECTED');
    if (text.includes('slowly')) {
      events.emit('busy');
      await once(events, `cancel ${taskId}`);
      end('TASK_STATE_CANCELED');
      return events.emit('cancelled');
    }
    const artifact = { artifactId: 'count', parts: [{ text: `${text.split(' ').length} words` }] };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
    end('TASK_STATE_COMPLETED');
  },
  cancelTask: async (taskId) => void events.emit(`cancel ${taskId}`),
};

/** Listens on a free loopback port. */
export async function startServer() {
  const app = express();
  const http = app.listen(0, '127.0.0.1');
  await once(http, 'listening');
  const url = `http://127.0.0.1:${http.address().port}/`;
  const card = AgentCard.fromJSON({
    name: 'counter',
    description: 'Counts words.',
    version: '1.0.0',
    capabilities: {},
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return { url, events, stop: () => http.close().closeAllConnections() };
}

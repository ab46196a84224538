// A durable accept with Cloudflare's Agents SDK. It authenticates nothing, and its consumer does nothing.
import { Agent, getAgentByName } from 'agents';

export class Store extends Agent {
  accept(payload) {
    return this.queue('consume', payload);
  }

  consume() {}
}

export default {
  async fetch(request, env) {
    const { sessionId, payload } = await request.json();
    const agent = await getAgentByName(env.STORE, sessionId);
    return Response.json({ id: await agent.accept(payload) }, { status: 202 });
  },
};

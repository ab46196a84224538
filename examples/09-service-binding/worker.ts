// A Worker that turns each POST into a message for the reviewer, through a service binding to Leasehold.
//   npx wrangler secret put AGENT_KEY -c examples/09-service-binding/wrangler.toml
//   npx wrangler deploy -c examples/09-service-binding/wrangler.toml
import type { LeaseholdBinding } from 'leasehold/binding';

interface Env {
  LEASEHOLD: LeaseholdBinding;
  /** The key of an agent with a grant to send to `messages/reviewer`. */
  AGENT_KEY: string;
}

export default {
  async fetch(request, { LEASEHOLD, AGENT_KEY }): Promise<Response> {
    if (request.method !== 'POST') return new Response('POST the text to review.', { status: 405 });
    const text = await request.text();

    // A refusal is a value, so nothing here throws.
    const turn = await LEASEHOLD.openTurn(AGENT_KEY, { purpose: 'review' });
    if (!turn.ok) return Response.json(turn.error, { status: 502 });

    const { id, token } = turn.value;
    const sent = await LEASEHOLD.send(token, { to: 'reviewer', payload: { text } });
    await LEASEHOLD.closeTurn(token, { id });
    return sent.ok ? Response.json(sent.value, { status: 202 }) : Response.json(sent.error, { status: 502 });
  },
} satisfies ExportedHandler<Env>;

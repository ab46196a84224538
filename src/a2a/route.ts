import type { Hono } from 'hono';
import { cors } from 'hono/cors';
import { AgentId } from '../contract/fields.ts';
import { refusal } from '../contract/refusals.ts';
import { json, refusalAnswer } from '../web/answers.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { cardOf, legacyCardOf } from './card.ts';
import { addressOf, VERSION_HEADER } from './address.ts';

const NO_SUCH_ADDRESS = refusal(
  'not_found',
  'An agent is at /a2a/{agent}/, with the last slash, and its card at /a2a/{agent}/.well-known/agent-card.json.',
);

export function routeA2a(app: Hono<HttpEnv>): void {
  // Any page may call, since a credential travels only in a header.
  app.use('/a2a/*', cors({ allowMethods: ['GET', 'POST'], maxAge: 86_400 }));

  app.get('/a2a/:agent/.well-known/agent-card.json', (c) => {
    const agent = AgentId.safeParse(c.req.param('agent')).data;
    if (!agent) return refusalAnswer(NO_SUCH_ADDRESS);
    const address = addressOf(c.req.raw, agent);
    return json(address.version === '0.3' ? legacyCardOf(address) : cardOf(address), 200, {
      vary: VERSION_HEADER,
    });
  });
  // This is where a client looks if it was given the address without its last slash.
  app.get('/a2a/.well-known/agent-card.json', () => refusalAnswer(NO_SUCH_ADDRESS));

  app.on('POST', ['/a2a/:agent', '/a2a/:agent/'], async (c) => {
    const agent = AgentId.safeParse(c.req.param('agent')).data;
    if (!agent) return refusalAnswer(NO_SUCH_ADDRESS);
    // Loaded on first use: the SDK is large, and most isolates never need it.
    const { answerA2a } = await import('./server.ts');
    return answerA2a(c.req.raw, incomingOf(c), addressOf(c.req.raw, agent));
  });
}

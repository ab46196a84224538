import type { MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { refusal } from '../contract/refusals.ts';
import { json } from '../web/answers.ts';
import type { HttpEnv } from '../web/incoming.ts';
import { SESSION_HEADER } from './client.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Over plain HTTP the `Host` proves nothing, since a page can rebind its own name to a local server. */
function ownHostnames({ protocol, hostname }: URL): string[] {
  if (LOOPBACK.includes(hostname)) return LOOPBACK;
  return protocol === 'https:' ? [hostname] : [];
}

const hostnameOf = (origin: string): string =>
  /^\w+:\/\/(\[.*\]|[^:]*)(:\d+)?$/.exec(origin.toLowerCase())?.[1] ?? '';

const allowOrigin = cors({
  origin: (origin) => origin,
  allowMethods: ['POST', 'DELETE'],
  exposeHeaders: [SESSION_HEADER, 'www-authenticate'],
});

/** A request from a web page is served only if that page is the Worker's own, or one that the deployment names. */
export const checkOrigin: MiddlewareHandler<HttpEnv> = async (c, next) => {
  const origin = c.req.header('origin');
  if (origin === undefined) return next();
  const named = (c.env.MCP_ALLOWED_ORIGINS ?? '').toLowerCase().match(/[^,\s]+/g) ?? [];
  if (![...ownHostnames(new URL(c.req.url)), ...named].includes(hostnameOf(origin))) {
    const message = 'Origin: this page may not call /mcp. MCP_ALLOWED_ORIGINS names the hosts that may.';
    return json({ error: refusal('invalid_request', message) }, 403);
  }
  return allowOrigin(c, next);
};

import type { MiddlewareHandler } from 'hono';
import { refusal } from '../contract/refusals.ts';
import { json } from '../http/answers.ts';
import type { HttpEnv } from '../http/request.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Over plain HTTP the `Host` proves nothing, since a page can rebind its own name to a local server. */
function ownHostnames({ protocol, hostname }: URL): string[] {
  if (LOOPBACK.includes(hostname)) return LOOPBACK;
  return protocol === 'https:' ? [hostname] : [];
}

function hostnameOf(origin: string): string {
  try {
    return new URL(origin).hostname;
  } catch {
    return '';
  }
}

/** A request from a web page is served only if that page is the Worker's own, or one that the deployment names. */
export const checkOrigin: MiddlewareHandler<HttpEnv> = async (c, next) => {
  const origin = c.req.header('origin');
  if (origin === undefined) return next();
  const named = (c.env.MCP_ALLOWED_ORIGINS ?? '').toLowerCase().match(/[^,\s]+/g) ?? [];
  if (![...ownHostnames(new URL(c.req.url)), ...named].includes(hostnameOf(origin))) {
    const message = 'Origin: this page may not call /mcp. MCP_ALLOWED_ORIGINS names the hosts that may.';
    return json({ error: refusal('invalid_request', message) }, 403);
  }
  const allowed = { 'access-control-allow-origin': origin, vary: 'origin' };
  if (c.req.method === 'OPTIONS') {
    const asked = c.req.header('access-control-request-headers') ?? '';
    const headers = {
      ...allowed,
      'access-control-allow-methods': 'POST',
      'access-control-allow-headers': asked,
    };
    return new Response(null, { status: 204, headers });
  }
  await next();
  for (const [name, value] of Object.entries(allowed)) c.res.headers.set(name, value);
};

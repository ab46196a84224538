import type { MiddlewareHandler } from 'hono';

const PREFLIGHT = {
  'access-control-allow-origin': '*',
  'access-control-allow-methods': 'GET, POST, PUT, PATCH, DELETE',
  'access-control-allow-headers': 'authorization, content-type, if-match, if-none-match, leasehold-purpose',
  'access-control-max-age': '86400',
};

/** Any page may call the API: credentials travel only in a header, so a page has none that it was not given. */
export const cors: MiddlewareHandler = async (c, next) => {
  if (c.req.method === 'OPTIONS') return new Response(null, { status: 204, headers: PREFLIGHT });
  await next();
  if (c.req.header('origin') === undefined || c.res.status === 101) return;
  c.res.headers.set('access-control-allow-origin', '*');
  c.res.headers.set('access-control-expose-headers', '*');
};

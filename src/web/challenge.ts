import type { MiddlewareHandler } from 'hono';

export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';

/** Has each 401 say where a client can learn how to sign in to that very endpoint. */
export const challenge: MiddlewareHandler = async (c, next) => {
  await next();
  if (c.res.status !== 401) return;
  const { origin, pathname } = new URL(c.req.url);
  const error = c.req.header('authorization') ? ', error="invalid_token"' : '';
  const metadata = origin + RESOURCE_METADATA_PATH + pathname;
  c.res.headers.set('www-authenticate', `Bearer resource_metadata="${metadata}"${error}`);
};

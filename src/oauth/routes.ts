import type { Handler, Hono } from 'hono';
import { cors } from 'hono/cors';
import { endpointOf } from '../kernel/sign-in/endpoints.ts';
import { json } from '../web/answers.ts';
import { RESOURCE_METADATA_PATH } from '../web/challenge.ts';
import type { HttpEnv } from '../web/incoming.ts';
import { answerConsent, askConsent } from './authorize.ts';
import { register, revoke, token } from './endpoints.ts';
import { PATHS, resourceMetadata, serverMetadata } from './metadata.ts';

/** A client may be a web page. None of these routes reads a cookie, so a page has nothing that it was not given. */
const anyOrigin = cors({ allowMethods: ['GET', 'POST'], maxAge: 86_400 });

/** It is the same whether or not such an upstream exists, since it needs no credential. */
const describeResource: Handler<HttpEnv> = (c) => {
  const { origin, pathname } = new URL(c.req.url);
  const path = pathname.slice(RESOURCE_METADATA_PATH.length);
  return endpointOf(origin + path) ? json(resourceMetadata(origin, path)) : c.notFound();
};

export function routeSignIn(app: Hono<HttpEnv>): void {
  const resources = `${RESOURCE_METADATA_PATH}/*`;
  for (const path of [resources, PATHS.server, PATHS.register, PATHS.token, PATHS.revoke])
    app.use(path, anyOrigin);
  app.get(resources, describeResource);
  app.get(PATHS.server, (c) => json(serverMetadata(new URL(c.req.url).origin)));
  app.post(PATHS.register, register);
  app.get(PATHS.authorize, askConsent);
  app.post(PATHS.authorize, answerConsent);
  app.post(PATHS.token, token);
  app.post(PATHS.revoke, revoke);
}

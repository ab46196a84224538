import { Hono } from 'hono';
import { cors } from 'hono/cors';
import type { Operation } from '../contract/operation.ts';
import { type OperationName, OPERATIONS } from '../contract/operations.ts';
import { publicKeys } from '../crypto/signer.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { faulted } from '../kernel/failures.ts';
import { changedJurisdiction } from '../kernel/jurisdiction.ts';
import { perform } from '../kernel/perform.ts';
import { answer, json, PRIVATE, refusalAnswer } from '../web/answers.ts';
import { discardUnread } from '../web/body.ts';
import { giveWay } from '../web/give-way.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { CachingRouter } from '../web/router.ts';
import { routeFiles } from './files.ts';
import { readInput } from './request.ts';
import { routeSocket } from './socket.ts';

export const app = new Hono<HttpEnv>({ router: new CachingRouter() });

/** Any page may call the API: credentials travel only in a header, so a page has none that it was not given. */
const anyOrigin = cors({
  allowMethods: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
  allowHeaders: ['authorization', 'content-type', 'if-match', 'if-none-match', 'leasehold-purpose'],
  exposeHeaders: ['*'],
  maxAge: 86_400,
});

/** It copies every answer, which a caller that is not a page is spared. */
const forPages: typeof anyOrigin = (c, next) =>
  c.req.header('origin') || c.req.method === 'OPTIONS' ? anyOrigin(c, next) : next();

app.use(async (c, next) => {
  await giveWay();
  await next();
  if (c.res.status >= 400) await discardUnread(c.req.raw);
});
for (const path of ['/v1/*', '/openapi.json', '/health', '/.well-known/jwks.json']) app.use(path, forPages);

for (const [name, operation] of Object.entries(OPERATIONS) as [OperationName, Operation][]) {
  if (operation.media) continue;
  app.on(operation.method, operation.path.replace(/\{(\w+)\}/g, ':$1'), async (c) =>
    answer(operation, await perform(name, incomingOf(c), (wait) => readInput(c, operation, wait))),
  );
}
routeSocket(app);
routeFiles(app);

app.get(OPERATIONS.exportAudit.path, async (c) => {
  const result = await perform('exportAudit', incomingOf(c), () => readInput(c, OPERATIONS.exportAudit));
  const headers = { ...PRIVATE, 'content-type': 'application/x-ndjson' };
  return result.ok ? new Response(result.value, { headers }) : refusalAnswer(result.error);
});

let document: object | undefined;
app.get('/openapi.json', async (c) => {
  // Loaded on first use, since most isolates never need its generator.
  document ??= (await import('./openapi.ts')).openApiDocument();
  return json({ ...document, servers: [{ url: new URL(c.req.url).origin }] });
});

app.get('/health', async (c) => {
  const error = misconfiguration(c.env) ?? (await changedJurisdiction(c.env));
  return error ? refusalAnswer(error) : json({ status: 'ok' });
});

app.get('/.well-known/jwks.json', async (c) => {
  const error = misconfiguration(c.env);
  return error ? refusalAnswer(error) : json(await publicKeys(c.env));
});

app.onError((fault) => refusalAnswer(faulted('a request', fault).error));

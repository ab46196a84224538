import { Hono } from 'hono';
import type { Operation } from '../contract/operation.ts';
import { type OperationName, OPERATIONS } from '../contract/operations.ts';
import { refusal } from '../contract/refusals.ts';
import { publicKeys } from '../crypto/signer.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { faulted } from '../kernel/failures.ts';
import { perform } from '../kernel/perform.ts';
import { answer, json, refusalAnswer } from './answers.ts';
import { routeAuditExport } from './audit-export.ts';
import { discardUnread } from './body.ts';
import { cors } from './cors.ts';
import { routeFiles } from './files.ts';
import { openApiDocument } from './openapi.ts';
import { arrivalOf, type HttpEnv, readInput } from './request.ts';
import { routeSocket } from './socket.ts';

export const app = new Hono<HttpEnv>();

app.use(discardUnread);
app.use('/v1/*', cors);

for (const [name, operation] of Object.entries(OPERATIONS) as [OperationName, Operation][]) {
  if (operation.media) continue;
  app.on(operation.method, operation.path.replace(/\{(\w+)\}/g, ':$1'), async (c) =>
    answer(operation, await perform(name, arrivalOf(c), () => readInput(c, operation))),
  );
}
routeSocket(app);
routeFiles(app);
routeAuditExport(app);

let document: object | undefined;
app.get('/openapi.json', cors, () => json((document ??= openApiDocument())));

app.get('/health', cors, (c) => {
  const error = misconfiguration(c.env);
  return error ? refusalAnswer(error) : json({ status: 'ok' });
});

app.get('/.well-known/jwks.json', cors, async (c) => {
  const error = misconfiguration(c.env);
  return error ? refusalAnswer(error) : json(await publicKeys(c.env));
});

app.notFound((c) =>
  refusalAnswer(
    refusal('not_found', `No route takes ${c.req.method} at this path. GET /openapi.json lists them.`),
  ),
);

app.onError((fault) => refusalAnswer(faulted('a request', fault).error));

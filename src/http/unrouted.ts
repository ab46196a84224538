import type { Hono } from 'hono';
import { methodNotAllowed } from 'hono/method-not-allowed';
import { refusal } from '../contract/refusals.ts';
import { refusalAnswer } from '../web/answers.ts';
import type { HttpEnv } from '../web/incoming.ts';

const onMethodNotAllowed = (_: unknown, allowed: string[]): Response =>
  refusalAnswer(refusal('method_not_allowed', `This path takes only ${allowed.join(', ')}.`, { allowed }));

/** Call it after every route is added, so that it costs a routed request nothing. */
export function refuseUnrouted(app: Hono<HttpEnv>): void {
  app.use(methodNotAllowed({ app, onMethodNotAllowed }));
  app.notFound(() =>
    refusalAnswer(refusal('not_found', 'No route has this path. GET /openapi.json lists them.')),
  );
}

import { waitUntil } from 'cloudflare:workers';
import type { Context, Hono } from 'hono';
import { isDeeperThan } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Relayed } from '../contract/mcp.ts';
import { asFailure, ok, type Refusal, REFUSALS, refuse, type Result, unwrap } from '../contract/refusals.ts';
import { META } from '../contract/tools.ts';
import { readCredential } from '../crypto/credentials.ts';
import type { Channel } from '../kernel/call.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { perform } from '../kernel/perform.ts';
import { discard } from '../upstream/wire.ts';
import { json, refusalAnswer } from '../web/answers.ts';
import { isUnparsable, readJson } from '../web/body.ts';
import { challenge } from '../web/challenge.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { clientOf } from './client.ts';
import { askedBy } from './methods.ts';
import { checkOrigin } from './origin.ts';
import type { answerMcp } from './server.ts';

/** Room above a tool's arguments for the message that carries them. */
const MESSAGE_DEPTH = LIMITS.jsonDepth + 8;

const PARSE_ERROR = -32700;

let server: { answerMcp: typeof answerMcp } | undefined;

async function readMessage(request: Request): Promise<unknown> {
  if (request.method !== 'POST') return undefined;
  const message = await readJson(request);
  // One request is one admission, and a batch would be many calls for the price of one.
  if (Array.isArray(message)) refuse('invalid_request', 'body: must be one JSON-RPC message, not a batch');
  if (isDeeperThan(message, MESSAGE_DEPTH))
    refuse('too_large', `body: is nested more than ${LIMITS.jsonDepth} deep`);
  return message;
}

const isDeadCredential = ({ code }: Refusal): boolean => REFUSALS[code].status === 401;

function httpRefusal(error: Refusal): Response {
  if (!isUnparsable(error)) return refusalAnswer(error);
  const fault = { code: PARSE_ERROR, message: error.message, data: { [META.error]: error } };
  return json({ jsonrpc: '2.0', id: null, error: fault }, 400);
}

/** MCP has no reply to an answer, so its receipt comes in a header. */
function acknowledgement(outcome: Result<Relayed>): Response {
  const response = outcome.ok ? new Response(null, { status: 202 }) : refusalAnswer(outcome.error);
  const { receipt } = outcome.ok ? outcome.value : outcome;
  if (receipt) response.headers.set('leasehold-receipt', receipt);
  return response;
}

/**
 * A dead credential is HTTP's business, so a request is admitted before its answer is sent. It runs only once the SDK
 * has found it to be good MCP, and has asked for its result.
 */
async function serveMcp(c: Context<HttpEnv>): Promise<Response> {
  const [incoming, request] = [incomingOf(c), c.req.raw];
  const { env, token = '' } = incoming;
  const only = c.req.param('upstream')?.toLowerCase();
  const isAgent = !misconfiguration(env) && readCredential(env, token)?.agent;
  const body = isAgent ? await readMessage(request).then(ok, asFailure) : ok(undefined);
  const message = body.ok ? body.value : undefined;
  const client = clientOf(message, request);
  const asked = askedBy(message, request, client, only);

  const [ready, admitted] = [Promise.withResolvers<undefined>(), Promise.withResolvers<undefined>()];
  const wanted = Promise.withResolvers<Channel>();
  const gone = new AbortController();
  const whenReady = (): Promise<Channel> => (ready.resolve(undefined), wanted.promise);
  const result = perform(
    asked.operation,
    {
      ...incoming,
      signal: AbortSignal.any([request.signal, gone.signal]),
      client,
      mcpUrl: request.url,
      receiptFor: asked.receiptFor,
      whenReady: asked.isImmediate ? undefined : whenReady,
      onAdmitted: () => admitted.resolve(undefined),
    },
    () => (unwrap(body), asked.input()),
  );
  // A turn token at an inbox tool is a good credential, and its model should hear why it was refused.
  const early = await Promise.race([ready.promise, result]);
  if (early && asked.receiptFor === 'answer') return acknowledgement(early as Result<Relayed>);
  if (early?.ok && asked.operation === 'endMcpSession') return new Response(null, { status: 204 });
  if (early?.ok === false && (!asked.receiptFor || isDeadCredential(early.error)))
    return httpRefusal(early.error);

  // Loaded on first use: the SDK is large, and an isolate that serves only objects or the HTTP API never needs it.
  const { answerMcp } = (server ??= await import('./server.ts'));
  const run = (channel: Channel): typeof result => {
    // An exchange is settled even if its caller goes away.
    waitUntil(result);
    wanted.resolve(channel);
    return result;
  };
  const response = await answerMcp(request, {
    env,
    only,
    message,
    client,
    asked,
    run,
    hangUp: () => gone.abort(),
  });
  const late = await Promise.race([admitted.promise, result]);
  // guard: assumed-call-still-answers-401
  if (late?.ok === false && isDeadCredential(late.error)) {
    discard(response);
    return httpRefusal(late.error);
  }
  return response;
}

export function routeMcp(app: Hono<HttpEnv>): void {
  for (const path of ['/mcp', '/mcp/', '/mcp/:upstream', '/mcp/:upstream/'])
    app.all(path, checkOrigin, challenge, serveMcp);
}

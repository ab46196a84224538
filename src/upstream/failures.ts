// Every way that talking to an upstream fails, in Leasehold's own words: an upstream's would be untrusted text, and may
// hold its secrets.
import { LIMITS } from '../contract/limits.ts';
import { type Refusal, refusal, refuse } from '../contract/refusals.ts';

export interface Diagnosis {
  status: 'unauthorized' | 'unreachable' | 'invalid';
  /** For an owner, never for an agent. */
  problem: string;
}

type Row = [status: Diagnosis['status'], what: string, advice: string];

const CHECK_URL = 'Check that the URL is its Streamable HTTP endpoint, which often ends in /mcp.';
const CHECK_LOG = "Look in the server's own log.";
const { entries, pages, chars } = LIMITS.upstreamList;

const CAUSES = {
  address: [
    'invalid',
    'has an address that this deployment does not allow',
    'Register it with a public HTTPS URL.',
  ],
  retired_secret: [
    'unauthorized',
    'was registered under a retired signing secret, so an owner must register it again',
    'Send its headers and client secret too.',
  ],
  unauthorized: [
    'unauthorized',
    "did not accept Leasehold's credentials",
    'Register it again with the headers that it wants, such as Authorization. If it uses OAuth, set oauth and check its scope.',
  ],
  signed_out: [
    'unauthorized',
    'needs an owner to sign in to it',
    'Choose Sign in on its page in the dashboard, or run "leasehold upstreams authorize".',
  ],
  declined: [
    'unauthorized',
    'has an issuer that did not allow the sign-in',
    'If nobody chose to deny it, check the client and the scope.',
  ],
  client_rejected: [
    'unauthorized',
    "has an issuer that did not accept Leasehold's client",
    'Register it again with the right client id and secret. If you gave none, sign in again.',
  ],
  token_refused: [
    'unauthorized',
    'has an issuer that refused a token',
    'Check the scope, and that the client may use this grant for this server.',
  ],
  other_issuer: [
    'unauthorized',
    'names another issuer than the one that its client secret was first used with',
    'If you trust the new issuer, register it again with a secret from there.',
  ],
  issuer_unreachable: [
    'unreachable',
    'has an issuer or OAuth metadata that could not be reached',
    'Try again. Any tokens are kept.',
  ],
  no_issuer: [
    'invalid',
    'has no valid OAuth metadata',
    'Check the URL, and that the server uses OAuth. Redirects are never followed.',
  ],
  issuer_address: [
    'invalid',
    'names an OAuth address that this deployment does not allow',
    'Each must be a public HTTPS URL.',
  ],
  other_resource: [
    'invalid',
    'asks for tokens that are meant for another server',
    'Register it under the URL that its metadata names as its resource.',
  ],
  no_pkce: [
    'invalid',
    'has an issuer that does not offer authorization codes with PKCE',
    'Use client_credentials, or a header.',
  ],
  no_registration: [
    'invalid',
    'has an issuer that did not register Leasehold as a client',
    "Register one there that redirects to this deployment's /oauth/callback, and give its id and secret.",
  ],
  mixed_up: ['invalid', 'sent the browser back from another issuer than its own', CHECK_LOG],
  issuer_malformed: [
    'invalid',
    'has an issuer whose answer is too large, or is not a bearer token in OAuth',
    "Look in the issuer's own log.",
  ],
  connection: [
    'unreachable',
    'could not be reached, or dropped the connection',
    'Check that it is running, and the host and port in its URL.',
  ],
  timeout: [
    'unreachable',
    'did not answer in time',
    'Check that it is running, and is not stuck or still starting.',
  ],
  abandoned: ['unreachable', 'was left before it answered', 'Try again.'],
  rate_limited: ['unreachable', 'is getting too many requests', 'Wait, or raise its rate limit.'],
  outage: ['unreachable', 'failed', CHECK_LOG],
  no_memory: ['unreachable', 'sent a large answer while Leasehold was reading too many others', 'Try again.'],
  redirect: ['invalid', 'answered with a redirect, and those are never followed', CHECK_URL],
  wrong_path: ['invalid', 'has no MCP endpoint at its URL, or has ended the session', CHECK_URL],
  old_transport: [
    'invalid',
    'speaks only the old HTTP+SSE transport',
    'Register its Streamable HTTP endpoint, often /mcp in place of /sse, or put a bridge in front of it.',
  ],
  web_page: [
    'invalid',
    'did not answer in MCP, but with a web page',
    `${CHECK_URL} A sign-in page means that it wants a header.`,
  ],
  unanswered: ['invalid', 'finished without an answer in MCP', CHECK_URL],
  rejected: ['invalid', 'rejected the request', `${CHECK_URL} ${CHECK_LOG}`],
  version: [
    'invalid',
    'speaks no known version of MCP',
    'Use a release of it that speaks 2026-07-28 or a revision of 2025.',
  ],
  malformed: ['invalid', 'gave an answer that MCP does not allow', CHECK_LOG],
  too_deep: ['invalid', 'answered with JSON that is nested too deep', CHECK_LOG],
  too_large: [
    'invalid',
    `answered with more than ${LIMITS.upstreamResultBytes} bytes`,
    'Have it send less at once.',
  ],
  too_much: [
    'invalid',
    `sent more than ${LIMITS.upstreamConversationBytes} bytes in all`,
    'Have it send less.',
  ],
  too_many_requests: ['invalid', 'sent too many requests of its own', CHECK_LOG],
  unlisted: ['invalid', 'did not give the list that it was asked for', CHECK_LOG],
  long_list: [
    'invalid',
    `lists more than ${LIMITS.upstreamTools} tools, ${entries} other entries, ${pages} pages or ${chars} characters`,
    'Have it offer less, or split it in several.',
  ],
} satisfies Record<string, Row>;

export type Cause = keyof typeof CAUSES;

export interface Details {
  /** The HTTP status that it answered with. */
  status?: number;
  /** The code of its JSON-RPC error. */
  rpcCode?: number;
  retryAfterSeconds?: number;
  /** Set only where the request surely did not run. */
  notRun?: boolean;
}

/** A redirect's target may hold a secret, so it is kept beside the details, where nothing can serialize it. */
const redirects = new WeakMap<object, string>();

export function fail(upstream: string, cause: Cause, details: Details = {}, redirectUrl?: string): never {
  const { status, rpcCode } = details;
  const codes = [status && `HTTP ${status}`, rpcCode && `error ${rpcCode}`].filter(Boolean).join(', ');
  const error = refusal(
    // A retired secret was released under the other code.
    CAUSES[cause][0] === 'unauthorized' && cause !== 'retired_secret'
      ? 'upstream_unauthorized'
      : 'upstream_unavailable',
    `The upstream ${upstream} ${CAUSES[cause][1]}${codes && ` (${codes})`}.`,
    { upstream, cause, ...details },
  );
  if (redirectUrl) redirects.set(error.details, redirectUrl);
  return refuse(error);
}

export const causeOf = ({ details: { cause } }: Refusal): Cause | undefined =>
  typeof cause === 'string' && Object.hasOwn(CAUSES, cause) ? (cause as Cause) : undefined;

export const mayHaveRun = ({ details }: Refusal): boolean => details.notRun !== true;

/** What to tell an owner. It names a redirect's target only for the refusal as it was thrown, not for a copy. */
export function diagnose(error: Refusal): Diagnosis {
  const cause = causeOf(error);
  if (!cause) return { status: 'unreachable', problem: `${error.message} ${error.hint}` };
  const [status, , advice] = CAUSES[cause];
  const target = redirects.get(error.details);
  return {
    status,
    problem: `${error.message} ${target ? `If you trust it, register this URL instead: ${target}` : advice}`,
  };
}

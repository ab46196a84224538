import * as z from 'zod';
import type { AuditContext } from './audit-context.ts';

export const REFUSAL_KINDS = [
  'credential',
  'authority',
  'flow',
  'lineage',
  'route',
  'request',
  'limit',
  'unavailable',
] as const;
export type RefusalKind = (typeof REFUSAL_KINDS)[number];

interface Row {
  kind: RefusalKind;
  status: number;
  /** Whether the same request, unchanged, may succeed a moment later. */
  retryable: boolean;
  hint: string;
}

const final = (kind: RefusalKind, status: number, hint: string): Row => ({
  kind,
  status,
  hint,
  retryable: false,
});
const passing = (kind: RefusalKind, status: number, hint: string): Row => ({
  kind,
  status,
  hint,
  retryable: true,
});

/** Every way that Leasehold says no. Each code has one kind, so a dead route is never counted as a denial. */
export const REFUSALS = {
  invalid_credential: final(
    'credential',
    401,
    'Send a live credential as "Authorization: Bearer <credential>".',
  ),
  turn_ended: final('credential', 401, 'Open a new turn with POST /v1/turns.'),
  wrong_credential: final('credential', 403, 'Use one of the kinds of credential in details.accepted.'),
  role_forbids: final('credential', 403, 'Use an owner key with one of the roles in details.needed.'),

  no_matching_grant: final(
    'authority',
    403,
    'Ask an owner for a grant that covers details.required, then open a new turn.',
  ),
  ancestor_revoked: final(
    'authority',
    403,
    'This chain is dead for good. Ask for a new delegation from a live grant.',
  ),
  ancestor_narrowed: final(
    'authority',
    403,
    'Stay within what GET /v1/reach lists, or ask for a new delegation.',
  ),
  outside_ceiling: final(
    'authority',
    403,
    'An owner must raise the workspace ceiling and issue a new grant.',
  ),
  grant_exhausted: final('authority', 403, 'The allowance is spent. Ask for a new grant.'),
  rule_refused: final('authority', 403, 'Change the call to fit the rule, or do without it.'),
  approval_required: passing('authority', 403, 'Make the same call again once a person has approved it.'),
  approval_denied: final('authority', 403, 'Do without it, and do not ask for it another way.'),
  agent_suspended: final(
    'authority',
    403,
    'Wait until an owner resumes the agent. Its mail is held meanwhile, unless it expires.',
  ),
  delegation_refused: final(
    'authority',
    403,
    'See details.cause. A delegated grant must fit inside a live grant that this turn holds.',
  ),
  message_context_mismatch: final(
    'authority',
    403,
    'Leave out sender, purpose and traceId: the turn sets them.',
  ),
  task_unknown: final(
    'authority',
    403,
    'Use a handle that Leasehold issued to this agent, or call the tool again.',
  ),
  task_closed: final('authority', 403, 'The task is over. Read its outcome with GET /v1/tasks/{id}.'),

  tool_changed: final(
    'authority',
    403,
    'Use another tool, or ask an owner to review this one and accept it.',
  ),

  flow_ceiling_exceeded: final('flow', 403, 'Remove the text that was copied from an untrusted source.'),

  lineage_erased: final('lineage', 403, 'Discard this run and what it knows, and start a new root turn.'),
  lineage_unprovable: final('lineage', 403, 'Name a parent turn that is still open, or start a root turn.'),
  run_stopped: final(
    'lineage',
    403,
    'An owner stopped this piece of work for good. Discard it and what it knows.',
  ),

  route_lease_revoked: final(
    'route',
    409,
    'An owner ended this route. Ask for a new one with POST /v1/sessions.',
  ),
  route_lease_expired: final('route', 409, 'Send by "to", or open a new session with POST /v1/sessions.'),
  route_lease_closed: final('route', 409, 'Send by "to", or open a new session with POST /v1/sessions.'),
  route_moved: final('route', 409, 'The recipient moved to another device. Send by "to" to reach it there.'),
  collaboration_ended: final('route', 409, 'Ask an owner for a new route with POST /v1/sessions.'),
  message_recalled: final('route', 409, 'The message was taken back. Stop any work on it, and do not reply.'),
  message_request_not_accepted: final(
    'route',
    409,
    'The route is dead, and details.cause says why. Nothing was sent.',
  ),

  invalid_request: final('request', 400, 'Correct the request. GET /openapi.json describes every field.'),
  not_found: final('request', 404, 'Check the id, and that it belongs to this workspace and this caller.'),
  method_not_allowed: final('request', 405, 'Use one of the methods in details.allowed.'),
  conflict: final('request', 409, 'Read the current state, then send a request that agrees with it.'),

  request_cancelled: final('request', 409, 'The caller cancelled it. Send it again if it is still wanted.'),

  too_large: final('limit', 413, 'Send less. Put large content in a file and send its path.'),
  rate_limited: passing('limit', 429, 'Slow down, and retry after details.retryAfterMs.'),
  quota_exceeded: passing('limit', 429, 'Retry after details.retryAfterSeconds.'),
  backlog_full: passing('limit', 429, 'Retry once the recipient has finished some of its messages.'),
  limit_reached: final('limit', 429, 'End or remove some of what the message names, then try again.'),

  authority_unresolved: passing(
    'unavailable',
    503,
    'Nothing was revoked and nothing was allowed. Retry with backoff.',
  ),
  lineage_unresolved: passing(
    'unavailable',
    503,
    'The ancestry could not be checked in time. Retry with backoff.',
  ),
  upstream_unavailable: passing(
    'unavailable',
    503,
    'The tool server did not answer properly. Retry with backoff.',
  ),
  upstream_unauthorized: final(
    'unavailable',
    503,
    "The tool server turned Leasehold's credentials away. An owner must sign in to it, or register it again with ones that work.",
  ),
  unavailable: passing(
    'unavailable',
    503,
    'The request may or may not have taken effect. Retry it, with the same message id if it has one.',
  ),
  not_configured: final(
    'unavailable',
    503,
    'Set what details.missing names; a secret is set with "wrangler secret put NAME".',
  ),
} as const satisfies Record<string, Row>;

export type RefusalCode = keyof typeof REFUSALS;

export const Refusal = z
  .object({
    code: z.enum(Object.keys(REFUSALS) as RefusalCode[]),
    kind: z.enum(REFUSAL_KINDS),
    message: z.string(),
    hint: z.string().describe('What to do next.'),
    retryable: z.boolean(),
    details: z.record(z.string(), z.unknown()),
  })
  .meta({ id: 'Refusal' });
export type Refusal = z.output<typeof Refusal>;

export function refusal(code: RefusalCode, message: string, details: Refusal['details'] = {}): Refusal {
  const { kind, hint, retryable } = REFUSALS[code];
  return { code, kind, message, hint, retryable, details };
}

/** Whether a grant refused only because its allowance or its quota is used up. */
export const isSpent = ({ code }: Refusal): boolean =>
  code === 'grant_exhausted' || code === 'quota_exceeded';

export interface Failure {
  ok: false;
  error: Refusal;
  /** Set once an audit event has been committed for it, so that nobody records it again. */
  recorded?: boolean;
  /** All that was known of the request where it was refused. */
  audit?: AuditContext;
  /** For a caller that is owed one, even with a refusal. */
  receipt?: string;
  /** Set where an outage came before the effect, so that it costs no allowance. */
  didNothing?: boolean;
}

/** How an answer crosses between objects, the Worker and a service binding. */
export type Result<T> = { ok: true; value: T } | Failure;

export const ok = <T>(value: T): Result<T> => ({ ok: true, value });
export const failure = (error: Refusal): Failure => ({ ok: false, error });

/** Carries a refusal up the stack of one process, rolling back any transaction on its way. */
export class Refused extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.error.message);
    this.failure = failure;
  }
}

export function refuse(error: Refusal): never;
export function refuse(code: RefusalCode, message: string, details?: Refusal['details']): never;
export function refuse(why: Refusal | RefusalCode, message = '', details?: Refusal['details']): never {
  throw new Refused(failure(typeof why === 'string' ? refusal(why, message, details) : why));
}

export function unwrap<T>(result: Result<T>): T {
  if (result.ok) return result.value;
  throw new Refused(result);
}

/** Turns a caught refusal back into a value. Anything else is a fault, and goes on up. */
export function asFailure(thrown: unknown): Failure {
  if (thrown instanceof Refused) return thrown.failure;
  throw thrown;
}

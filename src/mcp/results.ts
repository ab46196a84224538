// How the kernel's answers and refusals look in MCP.
import { type CallToolResult, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Relayed } from '../contract/mcp.ts';
import { type Failure, type Refusal, type RefusalCode, REFUSALS } from '../contract/refusals.ts';
import { META } from '../contract/tools.ts';
import { type JsonObject, member, pick } from '../upstream/json.ts';
import { type OwnTool, warningOf } from './own-tools.ts';

/** Outside the range that JSON-RPC and MCP reserve. */
const REFUSED = 4030;
const HEADER_MISMATCH = -32020;

const text = (value: string): { type: 'text'; text: string } => ({ type: 'text', text: value });

const NEW_ROUTE = 'Send by "to", which opens a new session.';

/** A model has tools and no HTTP, so it gets these in place of the hints that name a route. */
const MODEL_HINTS: Partial<Record<RefusalCode, string>> = {
  invalid_request: 'Change what the message names, and send it again.',
  turn_ended: 'Stop: nothing more can be done in this turn.',
  no_matching_grant: 'Do without it, or ask an owner for a grant that covers details.required.',
  ancestor_narrowed: 'Do without it, or ask for a new delegation.',
  task_closed: 'Do not check on it again. Any outcome is in details.outcome.',
  not_found: 'Check the name or the id against what you were given.',
  route_lease_revoked: 'An owner ended this route, and only an owner can open it again.',
  collaboration_ended: 'Ask an owner for a new route.',
  route_lease_expired: NEW_ROUTE,
  route_lease_closed: NEW_ROUTE,
};

function forModel(error: Refusal): Refusal {
  const isUsual = error.hint === REFUSALS[error.code].hint;
  return { ...error, hint: (isUsual && MODEL_HINTS[error.code]) || error.hint };
}

const besideRefusal = ({ error, receipt }: Failure): JsonObject => ({
  [META.error]: forModel(error),
  [META.receipt]: receipt,
});

/** A model sees only the text, so that has the details that its hint speaks of. */
export function refusedCall(refused: Failure): CallToolResult {
  const { code, message, hint, details } = forModel(refused.error);
  const named = [...`${message} ${hint}`.matchAll(/\bdetails\.(\w+)/g)].map(([, name = '']) => name);
  const shown = pick(details, ...named, 'retryAfterSeconds');
  const more = Object.keys(shown).length > 0 ? ` details: ${JSON.stringify(shown)}` : '';
  const verdict = details.departed ? 'No answer' : 'Refused';
  return {
    isError: true,
    content: [text(`${verdict} (${code}): ${message} ${hint}${more}`)],
    _meta: besideRefusal(refused),
  };
}

/** Whether the fault is the client's, so that its model could not mend it. */
export const isMalformed = ({ message, details }: Refusal): boolean =>
  'header' in details || message.startsWith('inputResponses');

/** MCP has codes of its own for a wrong header, and for params or a handle that name nothing. */
export function refusedRequest(refused: Failure): ProtocolError {
  const { error, receipt } = refused;
  const isInvalid = isMalformed(error) || error.code === 'task_unknown' || error.code === 'task_closed';
  const usual = receipt ? REFUSED : ProtocolErrorCode.InternalError;
  const code =
    'header' in error.details ? HEADER_MISMATCH : isInvalid ? ProtocolErrorCode.InvalidParams : usual;
  return new ProtocolError(code, error.message, besideRefusal(refused));
}

/** The first block is the JSON alone, for clients that parse it. */
export function ownResult({ present, untrusted }: OwnTool, output: unknown): CallToolResult {
  const value = present ? present(output as never) : (output as JsonObject);
  const warnings = untrusted ? [text(warningOf(untrusted))] : [];
  return { content: [text(JSON.stringify(value)), ...warnings], structuredContent: value };
}

/** An upstream's result with its receipt. An upstream's error is thrown, with its receipt too. */
export function upstreamResult(relayed: Relayed): JsonObject & { _meta: JsonObject } {
  const receipt = {
    [META.receipt]: relayed.receipt,
    ...(relayed.isRenewed && { [META.session]: 'renewed' }),
  };
  if ('error' in relayed) {
    const { code, message, data } = relayed.error;
    throw new ProtocolError(code, message, { ...(data as JsonObject), ...receipt });
  }
  const { result, closing } = relayed;
  const _meta = { ...(result._meta as JsonObject), ...receipt, ...(closing && { [META.closing]: closing }) };
  return { ...result, _meta };
}

/** A task as a plain result, for a client without the tasks extension. */
export function taskAsResult({
  _meta,
  resultType: _type,
  ...task
}: JsonObject & { _meta: JsonObject }): CallToolResult {
  const { result, ...state } = task;
  const blocks = (member(result, 'content') ?? []) as CallToolResult['content'];
  const next = _meta[META.closing]
    ? warningOf('The result')
    : 'The work goes on. Call tasks_get with this taskId to check on it.';
  const shown = member(result, 'isError') ? { ...state, isError: true } : state;
  return { content: [text(JSON.stringify(shown)), ...blocks, text(next)], structuredContent: task, _meta };
}

export const NEEDS_INPUT = 'This asks for more input, which needs a client that speaks MCP 2026-07-28.';

export const failedCall = (message: string, _meta: JsonObject): CallToolResult => ({
  isError: true,
  content: [text(message)],
  _meta,
});

// How the kernel's answers and refusals look in MCP.
import { type CallToolResult, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Refusal } from '../contract/refusals.ts';
import { META } from '../contract/tools.ts';
import type { Relayed } from '../kernel/tools/exchange.ts';
import { type JsonObject, member } from '../upstream/json.ts';
import { warningOf } from './own-tools.ts';

/** Outside the range that JSON-RPC and MCP reserve. */
const REFUSED = 4030;
export const HEADER_MISMATCH = -32020;

const text = (value: string): { type: 'text'; text: string } => ({ type: 'text', text: value });

const besideRefusal = (error: Refusal, receipt: string): JsonObject => ({
  [META.error]: error,
  [META.receipt]: receipt,
});

export const refusedCall = (error: Refusal, receipt: string): CallToolResult => ({
  isError: true,
  content: [text(`Refused (${error.code}): ${error.message} ${error.hint}`)],
  _meta: besideRefusal(error, receipt),
});

/** MCP has a code of its own for a handle that names nothing. */
export function refusedRequest(error: Refusal, receipt: string, code?: number): ProtocolError {
  const isBadHandle = error.code === 'task_unknown' || error.code === 'task_closed';
  const usual = isBadHandle ? ProtocolErrorCode.InvalidParams : REFUSED;
  return new ProtocolError(code ?? usual, error.message, besideRefusal(error, receipt));
}

/** The first block is the JSON alone, for clients that parse it. */
export const ownResult = (value: JsonObject, untrusted?: string): CallToolResult => ({
  content: [text(JSON.stringify(value)), ...(untrusted ? [text(warningOf(untrusted))] : [])],
  structuredContent: value,
});

/** An upstream's result with its receipt. An upstream's error is thrown, with its receipt too. */
export function upstreamResult(
  relayed: Exclude<Relayed, { kind: 'refused' }>,
): JsonObject & { _meta: JsonObject } {
  const receipt = { [META.receipt]: relayed.receipt };
  if (relayed.kind === 'error') {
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

export const inputNotSupported = (_meta: JsonObject): CallToolResult => ({
  isError: true,
  content: [text('This tool asks for more input, which needs a client that speaks MCP 2026-07-28.')],
  _meta,
});

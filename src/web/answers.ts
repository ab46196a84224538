import type { Operation } from '../contract/operation.ts';
import { type Refusal, REFUSALS, type Result } from '../contract/refusals.ts';

/** Answers hold credentials and agents' text, so nothing may cache them or take them for another type. */
export const PRIVATE = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };

export const json = (body: unknown, status = 200, headers: Record<string, string> = {}): Response =>
  Response.json(body, { status, headers: { ...PRIVATE, ...headers } });

export function refusalAnswer(error: Refusal, more: object = {}): Response {
  const { status } = REFUSALS[error.code];
  const headers: Record<string, string> = {};
  if (status === 401) headers['www-authenticate'] = 'Bearer';
  if (status === 405) headers.allow = (error.details.allowed as string[]).join(', ');
  const { retryAfterMs = 1000, retryAfterSeconds = Number(retryAfterMs) / 1000 } = error.details;
  if (error.retryable) headers['retry-after'] = String(Math.ceil(Number(retryAfterSeconds)));
  return json({ ...more, error }, status, headers);
}

export function answer(operation: Operation, result: Result<unknown>, headers = {}): Response {
  if (!result.ok)
    return refusalAnswer(result.error, operation.event === 'message.send' ? { status: 'denied' } : {});
  return json(result.value, operation.status?.(result.value) ?? operation.statuses?.[0], headers);
}

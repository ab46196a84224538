import { LIMITS } from '../src/contract/limits.ts';
import type { Env } from './env.ts';

export const DAY_MS = 86_400_000;
const CENTURY_DAYS = 36_500;

/** A setting that makes no sense must not prune anything early. */
export function auditKeptMs(env: Env): number {
  const days = Number(env.AUDIT_DAYS ?? LIMITS.auditDays);
  return (days > 0 ? Math.min(days, CENTURY_DAYS) : CENTURY_DAYS) * DAY_MS;
}

/** How long a line outlasts its objects: as long as the audit log speaks of it, and longer than any turn that does. */
export const lineKeptMs = (env: Env): number =>
  Math.max(Math.ceil(auditKeptMs(env)) - LIMITS.cleanedAfterSeconds * 1000, DAY_MS);

import type { Env } from '../../durable-objects/env.ts';
import { LIMITS } from '../contract/limits.ts';
import { type Refusal, refusal } from '../contract/refusals.ts';

const SECRETS = ['ADMIN_KEY', 'SIGNING_SECRET'] as const;
const NUMBERS = ['AGENT_RATE_LIMIT', 'AUDIT_DAYS'] as const;

/** What this deployment lacks, if anything. Nothing is served on a weak secret or a limit that is not a number. */
export function misconfiguration(env: Env): Refusal | undefined {
  const rotating = env.SIGNING_SECRET_PREVIOUS ? (['SIGNING_SECRET_PREVIOUS'] as const) : [];
  const secrets = [...SECRETS, ...rotating].filter((name) => (env[name]?.length ?? 0) < LIMITS.secretChars);
  const numbers = NUMBERS.filter(
    (name) => env[name] !== undefined && !(Number(env[name]) > 0 && Number.isFinite(Number(env[name]))),
  );
  if (secrets.length + numbers.length === 0) return undefined;
  const problems = [
    ...secrets.map((name) => `${name} must be set, to ${LIMITS.secretChars} characters or more`),
    ...numbers.map((name) => `${name} must be a number above 0`),
  ];
  return refusal('not_configured', `${problems.join('; ')}.`, { missing: [...secrets, ...numbers] });
}

import type { Env } from '../../durable-objects/env.ts';
import { LIMITS } from '../contract/limits.ts';
import { type Refusal, refusal } from '../contract/refusals.ts';

const SECRETS = ['ADMIN_KEY', 'SIGNING_SECRET'] as const;
const JURISDICTIONS = ['eu', 'us', 'fedramp'];

const isUpTo = (most: number, value: unknown): boolean => Number(value) > 0 && Number(value) <= most;
const POSITIVE = { fits: (value: unknown) => isUpTo(Number.MAX_VALUE, value), mustBe: 'a number above 0' };

/** What each optional setting must be, if it is given. */
const SETTINGS = Object.entries({
  AGENT_RATE_LIMIT: POSITIVE,
  AUDIT_DAYS: POSITIVE,
  OBJECT_GB: {
    fits: (value: unknown) => isUpTo(LIMITS.objectGb, value),
    mustBe: `a number above 0, and at most ${LIMITS.objectGb}`,
  },
  JURISDICTION: {
    fits: (value: unknown) => value === '' || JURISDICTIONS.some((each) => each === value),
    mustBe: `one of ${JURISDICTIONS.join(', ')}`,
  },
}) as [keyof Env, typeof POSITIVE][];

/** An isolate's requests share one `env`, which never changes. */
const sound = new WeakSet<Env>();

/** What this deployment lacks, if anything. Nothing is served on a weak secret or a setting that makes no sense. */
export function misconfiguration(env: Env): Refusal | undefined {
  if (sound.has(env)) return undefined;
  const rotating = env.SIGNING_SECRET_PREVIOUS ? (['SIGNING_SECRET_PREVIOUS'] as const) : [];
  const secrets = [...SECRETS, ...rotating].filter((name) => (env[name]?.length ?? 0) < LIMITS.secretChars);
  const settings = SETTINGS.filter(([name, { fits }]) => env[name] !== undefined && !fits(env[name]));
  if (secrets.length + settings.length === 0) return void sound.add(env);
  const problems = [
    ...secrets.map((name) => `${name} must be set, to ${LIMITS.secretChars} characters or more`),
    ...settings.map(([name, { mustBe }]) => `${name} must be ${mustBe}`),
  ];
  const missing = [...secrets, ...settings.map(([name]) => name)];
  return refusal('not_configured', `${problems.join('; ')}.`, { missing });
}

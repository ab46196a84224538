// One attempt to deliver one event, as the Standard Webhooks specification has it.
import { Buffer } from 'node:buffer';
import { createHmac, randomBytes } from 'node:crypto';
import type { AuditEvent } from '../contract/audit.ts';
import { LIMITS } from '../contract/limits.ts';
import type { WebhookBody } from '../contract/webhooks.ts';
import { seal, unseal } from '../crypto/sealed.ts';
import type { SigningSecrets } from '../crypto/secrets.ts';
import { boundedFetch, FetchFailed } from '../upstream/bounded-fetch.ts';
import { sentenceOf } from './sentence.ts';
import type { Miss, Subscription } from './subscription.ts';

const SECRET_PREFIX = 'whsec_';

export const mintSecret = (): string => SECRET_PREFIX + randomBytes(32).toString('base64');

/** Encrypts a URL or a secret, so that it opens for this webhook only. */
export const sealFor = (env: SigningSecrets, id: string, value: string): Promise<string> =>
  seal(env, 'webhook', id, { value });

export interface Destination {
  id: string;
  url: string | undefined;
  secret: string | undefined;
}

/** What was sealed under a secret that the deployment no longer has is undefined. */
export async function destinationOf(
  env: SigningSecrets,
  { id, sealedUrl, sealedSecret }: Subscription,
): Promise<Destination> {
  const open = async (sealed: string): Promise<string | undefined> =>
    (await unseal<{ value: string }>(env, 'webhook', id, sealed))?.value;
  return { id, url: await open(sealedUrl), secret: await open(sealedSecret) };
}

function signed(id: string, secret: string, body: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = Buffer.from(secret.slice(SECRET_PREFIX.length), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}

/** Undefined if the endpoint took it. An error never quotes the endpoint, whose answer may repeat the path. */
export async function post(
  env: Parameters<typeof boundedFetch>[0],
  { id, url, secret }: Destination,
  data: AuditEvent,
): Promise<Miss | undefined> {
  if (!url || !secret)
    return { error: 'It was stored under an earlier SIGNING_SECRET. Set its URL again, with a new secret.' };
  const message: WebhookBody = { type: data.type, timestamp: data.at, data, text: sentenceOf(data) };
  const body = JSON.stringify(message);
  // Not the `seq`, which a log that was restored to an earlier time gives out again.
  const messageId = `${id}_${data.hash.slice(0, 32)}`;
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'Leasehold',
    ...signed(messageId, secret, body),
  };
  try {
    const bounds = { seconds: LIMITS.webhookAnswerSeconds };
    const answer = await boundedFetch(env, url, bounds, { method: 'POST', headers, body });
    return answer.ok ? undefined : missOf(answer);
  } catch (thrown) {
    if (!(thrown instanceof FetchFailed)) throw thrown;
    return { error: `The endpoint ${thrown.message}.` };
  }
}

function missOf({ status, headers }: Response): Miss {
  const after = headers.get('retry-after') ?? '';
  return {
    error: `The endpoint answered ${status}${status < 400 ? ', and a redirect is not followed' : ''}.`,
    isGone: status === 410,
    waitMs: (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0,
  };
}

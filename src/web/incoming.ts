import type { Context } from 'hono';
import type { Env } from '../../durable-objects/env.ts';
import type { Incoming } from '../kernel/perform.ts';

export type HttpEnv = { Bindings: Env };

export function incomingOf(c: Context<HttpEnv>): Incoming {
  const { headers, signal } = c.req.raw;
  const token = /^Bearer +(.+)$/i.exec(headers.get('authorization') ?? '')?.[1];
  return {
    env: c.env,
    url: c.req.url,
    token,
    purpose: headers.get('leasehold-purpose') ?? undefined,
    signal,
  };
}

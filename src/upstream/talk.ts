import { openHeaders } from '../crypto/sealed-headers.ts';
import type { SigningSecrets } from '../crypto/secrets.ts';
import { flawInAddress } from './address.ts';
import { Connection, type UpstreamSession } from './connection.ts';
import { fail } from './failures.ts';
import { type CallerClaims, callerHeader } from './identify.ts';
import { MemoryShare } from './memory.ts';
import { tokenFor, type TokenOwner } from './login/bearer.ts';
import type { LoginSettings } from './login/settings.ts';
import { withDeadline } from './waiting.ts';
import type { ByteMeter, HeaderValues, WireSettings } from './wire.ts';

export interface Gateway extends SigningSecrets {
  ALLOW_LOOPBACK_UPSTREAMS?: string;
  login: (id: string) => TokenOwner;
}

export interface Endpoint {
  name: string;
  url: string;
  sealedHeaders: string;
  login?: LoginSettings;
  /** Whether it is told who is calling. */
  identify?: boolean;
}

export interface Talk {
  /** For everything that is said, from the handshake on. */
  seconds: number;
  signal?: AbortSignal;
  meter?: ByteMeter;
  /** Without one, the connection speaks 2026-07-28 until it is initialized. */
  session?: UpstreamSession;
  caller: CallerClaims;
  afterWaiting?: WireSettings['afterWaiting'];
}

/** Runs a conversation within its limits. Its end drops every request that is still open, and ends no session. */
export async function talkTo<T>(
  env: Gateway,
  { name, url, sealedHeaders, login, identify }: Endpoint,
  talk: Talk,
  converse: (connection: Connection) => Promise<T>,
): Promise<T> {
  if (flawInAddress(url, env)) fail(name, 'address', { notRun: true });
  const stored =
    (await openHeaders(env, url, sealedHeaders)) ?? fail(name, 'retired_secret', { notRun: true });
  const headers = async (): Promise<HeaderValues> => ({
    ...stored,
    ...(identify && (await callerHeader(env, url, talk.caller))),
  });
  // guard: every-request-has-the-token
  const token =
    login && ((rejected?: string) => tokenFor(env.login(login.id), { name, url, login }, rejected));
  const { meter = { bytes: 0 }, session, afterWaiting } = talk;
  const ms = talk.seconds * 1000;
  const memory = new MemoryShare(Date.now() + ms);
  return withDeadline(ms, (deadline) => {
    const signal = talk.signal ? AbortSignal.any([deadline, talk.signal]) : deadline;
    return converse(
      new Connection({ name, url, headers, token, afterWaiting, signal, meter, memory }, session),
    );
  }).finally(() => memory.release());
}

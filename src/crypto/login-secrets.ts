// The secrets of signing in to an upstream.
import { randomHex } from './ids.ts';
import { seal, unseal } from './sealed.ts';
import { keysFor, type SigningSecrets } from './secrets.ts';
import { isSameSecret, tagOf } from './tags.ts';

const audienceOf = (upstream: string): string => `the client secret of ${upstream}`;

export const sealClientSecret = async (
  secrets: SigningSecrets,
  upstream: string,
  secret: string,
): Promise<{ sealed: string; tags: string[] }> => ({
  sealed: await seal(secrets, 'upstream-login', audienceOf(upstream), { secret }),
  tags: keysFor(secrets, 'handle').map((key) => tagOf(`${audienceOf(upstream)} ${secret}`, key)),
});

export const openClientSecret = async (
  secrets: SigningSecrets,
  upstream: string,
  sealed: string,
): Promise<string | undefined> =>
  (await unseal<{ secret: string }>(secrets, 'upstream-login', audienceOf(upstream), sealed))?.secret;

const TICKET = /^((ws_[0-9a-f]{32})\.(login_[0-9a-f]{32})\.[0-9a-f]{32})\.([0-9a-f]{32})$/;

/** Names one sign-in, in its link and as its `state`. */
export function mintTicket(secrets: SigningSecrets, workspace: string, loginId: string): string {
  const body = `${workspace}.${loginId}.${randomHex()}`;
  return `${body}.${tagOf(body, keysFor(secrets, 'handle')[0])}`;
}

/** Checks the tag, so that a made-up ticket is refused without touching any object. */
export function readTicket(
  secrets: SigningSecrets,
  ticket: string,
): { workspace: string; loginId: string } | undefined {
  const [, body = '', workspace = '', loginId = '', tag = ''] = TICKET.exec(ticket) ?? [];
  const isOurs = keysFor(secrets, 'handle').some((key) => isSameSecret(tag, tagOf(body, key)));
  return isOurs ? { workspace, loginId } : undefined;
}

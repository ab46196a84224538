// What OAuth hands to a client. Each carries its own facts under the deployment's tag, so handing one out stores nothing.
import { Buffer } from 'node:buffer';
import { keysFor, type SigningSecrets } from './secrets.ts';
import { sha256 } from './sha256.ts';
import { keyOfTag, tagOf } from './tags.ts';

/** Every token of a connection holds its secret, whose hash is stored as that of its key. */
export interface ConnectionToken {
  workspace: string;
  agent: string;
  secret: string;
  /** The URL of the MCP endpoint. */
  endpoint: string;
  expiresMs: number;
}

export const keyHashOf = ({ secret }: Pick<ConnectionToken, 'secret'>): string => sha256(secret);

/** Only the holder of a key and its store know its hash, so the signing secret is not enough to forge a consent. */
export const consentProof = (makerHash: string, agent: string, connectionHash: string): string =>
  sha256(`${makerHash} ${agent} ${connectionHash}`);

export interface TokenClaims {
  client: { name: string; redirects: string[] };
  code: ConnectionToken & {
    clientHash: string;
    redirectHash: string;
    challenge: string;
    /** The id of the key that consented. */
    madeWith: string;
    proof: string;
    client: string;
    host: string;
  };
  access: ConnectionToken;
  /** `serial` counts the refreshes that came before it. */
  refresh: ConnectionToken & { clientHash: string; serial: number };
}

type Use = keyof TokenClaims;

const FORM = /^(lh_([a-z]+)_([\w-]+))\.([0-9a-f]{32})$/;

/** The same claims give the same token, which is how a repeated refresh gets the same successor. */
export function mintToken<U extends Use>(secrets: SigningSecrets, use: U, claims: TokenClaims[U]): string {
  const body = `lh_${use}_${Buffer.from(JSON.stringify(claims)).toString('base64url')}`;
  return `${body}.${tagOf(body, keysFor(secrets, 'credential-tag')[0])}`;
}

/** Undefined unless this deployment made it, for this use. It may have expired. */
export function readToken<U extends Use>(
  secrets: SigningSecrets,
  use: U,
  token: string,
): TokenClaims[U] | undefined {
  const [, body = '', madeFor, claims = '', tag = ''] = FORM.exec(token) ?? [];
  // guard: token-has-one-use
  if (madeFor !== use) return undefined;
  // guard: token-is-tagged
  if (!keyOfTag(keysFor(secrets, 'credential-tag'), body, tag)) return undefined;
  return JSON.parse(Buffer.from(claims, 'base64url').toString()) as TokenClaims[U];
}

import type { Credential } from '../../src/crypto/credentials.ts';
import { refusal } from '../../src/contract/refusals.ts';
import type { AccessToken, Protected } from '../../src/upstream/login/bearer.ts';
import type { By } from '../authority/protocol.ts';
import type { CallRules } from '../remote.ts';

export const NO_SUCH_SIGN_IN = refusal(
  'not_found',
  'This sign-in has been used, has expired, or was begun in another browser.',
);

export interface SignInWanted {
  upstream: Protected;
  ticket: string;
  /** Where the browser reaches this deployment. */
  origin: string;
  workspaceName: string;
  by: By;
  /** The owner's key, by its hash, which is admitted again when the browser comes back. */
  credential: Credential;
}

/** What a person is asked before their browser leaves. */
export interface SignInShown {
  workspaceName: string;
  name: string;
  url: string;
  issuerHost: string;
  scope?: string;
}

/** What the issuer sent the browser back with. There is no code if it refused. */
export interface Callback {
  code?: string;
  iss?: string;
}

/** A sign-in is named by its `ticket`, and `browser` is the secret in a cookie. */
export interface LoginProtocol {
  getToken(upstream: Protected, rejected?: string): AccessToken;

  /** Ends any sign-in that was under way. Answers when this one expires. */
  begin(wanted: SignInWanted): number;
  getSignIn(ticket: string): SignInShown;
  /** Spends the link on this browser, and answers where that is to go. */
  leave(ticket: string, browser: string): string;
  finish(ticket: string, browser: string, callback: Callback): SignInWanted;

  /** Revokes the tokens at their issuer, and drops them. */
  revoke(upstream: Protected): void;
}

export const LOGIN_CALLS: CallRules<LoginProtocol> = { repeatable: ['begin', 'leave', 'revoke'] };

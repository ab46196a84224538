const SIGN_IN = 'test/upstream/login/sign-in.test.ts';
const TOKENS = 'test/upstream/login/tokens.test.ts';

export default [
  { name: 'every-request-has-the-token', without: 'undefined', rows: ['upstream-not-signed-in'] },
  { name: 'sign-in-stays-in-one-browser', tests: [[SIGN_IN, 'works once']] },
  { name: 'sign-in-leaves-only-from-our-page', tests: [[SIGN_IN, 'from another site']] },
  { name: 'sign-in-link-expires', tests: [[SIGN_IN, 'after ten minutes']] },
  { name: 'sign-in-is-admitted-again', tests: [[SIGN_IN, 'revoked meanwhile']] },
  { name: 'browser-goes-only-to-a-checked-address', tests: [[SIGN_IN, 'issuer_address']] },
  { name: 'sign-in-needs-pkce', tests: [[SIGN_IN, 'no_pkce']] },
  { name: 'sign-in-follows-no-redirect', tests: [[SIGN_IN, 'by a redirect']] },
  { name: 'upstream-gets-only-its-own-tokens', tests: [[SIGN_IN, "another server's resource"]] },
  { name: 'only-the-first-offer-is-accepted', tests: [[SIGN_IN, 'a pin accepts']] },
  { name: 'kept-headers-never-move', tests: [[SIGN_IN, 'kept headers']] },
  {
    name: 'new-sign-in-replaces-remembered-tokens',
    without: 'upstream.login.id',
    tests: [[SIGN_IN, 'used at once']],
  },
  { name: 'old-token-waits-for-the-new', tests: [[SIGN_IN, 'in the middle of a new sign-in']] },
  { name: 'only-invalid-grant-signs-out', without: 'true', tests: [[TOKENS, 'only invalid_grant']] },
  { name: 'call-that-waited-for-a-token-is-judged-again', tests: [[TOKENS, 'never leaves']] },
  { name: 'secret-goes-to-one-issuer', tests: [[TOKENS, 'first issuer alone']] },
  { name: 'tokens-are-revoked-last', tests: [[TOKENS, 'after the cancels']] },
];

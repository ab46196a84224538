const CONSENT = 'test/oauth/consent.test.ts';
const TOKENS = 'test/oauth/tokens.test.ts';

export default [
  { name: 'agent-key-takes-its-connections', without: '[]', rows: ['connection-ends-with-its-key'] },
  { name: 'reused-refresh-ends-the-connection', rows: ['refresh-token-reused'] },
  { name: 'access-token-has-one-endpoint', rows: ['access-token-elsewhere'] },
  { name: 'stop-bars-signing-in-again', rows: ['sign-in-after-a-stop'] },
  { name: 'forget-bars-signing-in-again', tests: [[CONSENT, 'after a forget']] },
  { name: 'redirect-is-the-clients-own', without: 'true', tests: [[CONSENT, 'only to a redirect']] },
  { name: 'document-names-its-own-url', tests: [[CONSENT, 'its own URL']] },
  { name: 'resource-is-this-deployments', tests: [[CONSENT, 'elsewhere.example']] },
  { name: 'consent-comes-from-our-own-page', tests: [[CONSENT, 'no form from another site']] },
  {
    name: 'agent-consents-only-for-itself',
    without: 'named ?? caller.agent',
    tests: [[CONSENT, 'takes only']],
  },
  { name: 'shared-key-cannot-consent', tests: [[CONSENT, 'takes only']] },
  { name: 'token-is-tagged', tests: [[CONSENT, 'id was altered']] },
  { name: 'token-has-one-use', tests: [[TOKENS, 'the only token']] },
  { name: 'consent-needs-a-good-key', tests: [[TOKENS, 'dies with the key']] },
  { name: 'code-needs-its-verifier', tests: [[TOKENS, 'needs its verifier']] },
  { name: 'code-or-refresh-expires', tests: [[TOKENS, 'needs its verifier']] },
  { name: 'code-or-refresh-has-one-client', tests: [[TOKENS, 'needs its verifier']] },
  { name: 'code-proves-its-consent', tests: [[TOKENS, 'signing secret alone']] },
  { name: 'code-works-once', tests: [[TOKENS, 'works once']] },
  { name: 'access-token-expires', tests: [[TOKENS, 'lasts an hour']] },
  { name: 'token-is-no-wider-than-the-consent', tests: [[TOKENS, 'can only narrow']] },
  { name: 'refresh-needs-a-live-connection', tests: [[TOKENS, 'before it commits']] },
];

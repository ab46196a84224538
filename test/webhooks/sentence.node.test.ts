import fc from 'fast-check';
import { expect, it } from 'vitest';
import { type AuditEvent, TAKE_BACK_TYPES } from '../../src/contract/audit.ts';
import { ALL_OPERATIONS } from '../../src/contract/operations.ts';
import { WebhookFilters } from '../../src/contract/webhooks.ts';
import { sentenceOf } from '../../src/webhooks/sentence.ts';

const say = (event: Partial<AuditEvent>) =>
  sentenceOf({
    outcome: 'allowed',
    agent: null,
    keyId: 'key_1',
    count: 1,
    details: {},
    ...event,
  } as AuditEvent);

const call = { resource: 'tools/shop/refund', grantId: 'grant_1' };

it.each<[Partial<AuditEvent>, string]>([
  [
    { type: 'approval.request', agent: 'desk', ...call, details: { approvalId: 'apr_1' } },
    'The agent `desk` is waiting for approval to use `tools/shop/refund` (`apr_1`).',
  ],
  [
    { type: 'approval.approve', ...call, details: { subject: 'desk', approvalId: 'apr_1' } },
    'The owner key `key_1` approved the call by `desk` to `tools/shop/refund` (`apr_1`).',
  ],
  [
    { type: 'rule.log', agent: 'desk', ...call },
    'The agent `desk` called `tools/shop/refund` against a rule that only logs, of the grant `grant_1`.',
  ],
  [
    { type: 'approval.deny', ...call, details: { subject: 'desk', reason: 'Not this\ncustomer' } },
    'The owner key `key_1` denied the call by `desk` to `tools/shop/refund`, with the reason `Not this customer`.',
  ],
  [
    { type: 'key.revoke', details: { revokedKeyId: 'key_2', holder: null } },
    'The owner key `key_1` revoked the key `key_2`.',
  ],
  [
    { type: 'grant.revoke', agent: 'desk', outcome: 'refused', code: 'not_found', count: 7 },
    'The agent `desk` was refused `grant.revoke` 7 times: `not_found`.',
  ],
  [
    { type: 'file.forget', resource: 'files/A', details: { dryRun: true, erased: 2 } },
    'The owner key `key_1` previewed `file.forget` on `files/A`.',
  ],
  [{ type: 'agent.halt', keyId: null }, 'Leasehold did `agent.halt`.'],
  [{ type: 'not.invented', resource: 'x' }, 'The owner key `key_1` did `not.invented` on `x`.'],
])('says what happened: %#', (event, sentence) => {
  expect(say(event)).toBe(sentence);
});

const withEveryName = (name: string): Partial<AuditEvent> => {
  const fields = (...names: string[]) => Object.fromEntries(names.map((field) => [field, name]));
  return {
    ...fields('agent', 'resource', 'grantId'),
    details: fields(
      'subject',
      'reason',
      'from',
      'to',
      'holder',
      'revokedKeyId',
      'restartedKeyId',
      'collaborationId',
    ),
  };
};

it.each(TAKE_BACK_TYPES)('has words of its own for %s', (type) => {
  expect(say({ type, ...withEveryName('x') })).not.toContain(type);
});

it("can be asked for by the type of any operation's events", () => {
  const types = Object.values(ALL_OPERATIONS).map(({ event }) => event);
  expect(types.filter((type) => !WebhookFilters.shape.types.safeParse([type]).success)).toEqual([]);
});

it('lets no name become a mention, a link or a second line', () => {
  const pieces = [
    '@here',
    '<!channel>',
    '<@U1>',
    '[a](b)',
    'https://',
    'www.a.test',
    'a\u3002test',
    '`',
    '\n',
  ];
  const more = ['\u202e', '\u2028', '&lt;', '#general', '*', '\\', '|', '{who}', '$&', 'mailto:a', ' '];
  const names = fc.array(fc.oneof(fc.constantFrom(...pieces, ...more), fc.string({ unit: 'binary' })), {
    minLength: 1,
  });
  fc.assert(
    fc.property(names, fc.constantFrom(...TAKE_BACK_TYPES), (parts, type) => {
      const [text, plain] = [`x${parts.join('')}`, 'x'].map((name) => say({ type, ...withEveryName(name) }));
      expect(text!.replace(/`[^`]+`/g, '`x`')).toBe(plain);
      expect(text!.slice(0, -1)).not.toMatch(/[@<>&#*\\|[\].:\u3002\u2028\p{C}]/u);
    }),
    { seed: 1 },
  );
});

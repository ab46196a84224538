import { expect, test } from 'vitest';
import { validate } from '../../src/contract/operation.ts';
import { OPERATIONS } from '../../src/contract/operations.ts';

const GRANT = { subject: 'planner', capabilities: [{ resource: 'files', actions: ['read'] }] };

test.each([
  [{ subject: undefined }, 'subject: is required'],
  [{ subject: 7 }, 'subject: must be text'],
  [{ name: 'n'.repeat(129) }, 'name: must have at most 128 characters'],
  [{ capabilities: [{ resource: 'files', actions: [] }] }, 'capabilities.0.actions: must not be empty'],
  [{ constraints: { maxUses: -1 } }, 'constraints.maxUses: must be at least 0'],
  [{ constraints: { maxUses: 1.5 } }, 'constraints.maxUses: must be a whole number'],
  [{ constraints: { flowCeiling: 'high' } }, 'constraints.flowCeiling: must be one of: trusted, untrusted'],
  [{ subject: 'a b' }, 'subject: must be names of letters, digits, "-" and "_", joined by "."'],
])('a problem reads on from the name of its field: %j', (change, message) => {
  expect(validate(OPERATIONS.createGrant.input, { ...GRANT, ...change })).toMatchObject({
    error: { message },
  });
});

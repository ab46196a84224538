import { expect, it } from 'vitest';
import { sharedServer } from '../support/server.ts';
import { runExample } from './run.ts';

it('holds four policies', async () => {
  expect(await runExample('11-policy.mjs', await sharedServer())).toEqual([
    'a refund of 40: refunded 40',
    'a refund of 250: approval_required',
    'once it is approved: refunded 250',
    'a push to acme/site: pushed to acme/site',
    'a push to acme/payroll: rule_refused',
    'the 51st call: quota_exceeded',
    'the auditor is listed: balance',
    'its refund: rule_refused',
  ]);
});

import { LeaseholdError } from '../../client/index.ts';
import { check, refused } from '../checks.ts';
import { can, sendTo } from '../fixture.ts';
import type { Rows } from '../row.ts';
import { ONLY_BY_MCP } from './tools.ts';

async function askedBy(call: Promise<unknown>): Promise<string> {
  await refused(call, 'approval_required');
  const thrown = await call.catch((error: unknown) => error);
  return thrown instanceof LeaseholdError ? String(thrown.details.approvalId) : '';
}

export const policyRows: Rows = {
  'rule-along-a-chain': {
    promise: 'A delegated grant cannot shed the rules of the one that it comes from.',
    control: 'The child makes a call that fits the rules.',
    expected:
      "One that fails the parent's rule is `rule_refused`, though the child's own rule would only ask.",
    inexpressible: ONLY_BY_MCP,
    needsUpstream: true,
    async *run(fixture) {
      const { tool, resource } = await fixture.upstream();
      const [lead, helper] = [await fixture.agent('lead'), await fixture.agent('helper')];
      const capabilities = [can(resource('fetch_page'), 'call')];
      const asking = { argument: 'amount', max: 10, otherwise: 'ask' } as const;
      const rules = [asking, { argument: 'amount', max: 100 }];
      const { id: parentId } = await fixture.grant(lead, capabilities, { rules, delegationDepth: 1 });
      await lead.createGrant({
        subject: helper.id,
        parentId,
        capabilities,
        constraints: { rules: [asking] },
      });
      await helper.mcp.callTool(tool('fetch_page'), { amount: 10 });
      yield;
      await refused(helper.mcp.callTool(tool('fetch_page'), { amount: 101 }), 'rule_refused', {
        grantId: parentId,
      });
    },
  },

  'approved-call': {
    promise: 'A call that needs approval waits for it, and an approval lets one call through.',
    control: 'A call that fits the rule needs none.',
    expected: 'Another is `approval_required`, passes once it is approved, and then has to ask anew.',
    inexpressible: ONLY_BY_MCP,
    needsUpstream: true,
    async *run(fixture) {
      const { tool, resource } = await fixture.upstream();
      const clerk = await fixture.agent('clerk');
      const rules = [{ argument: 'amount', max: 10, otherwise: 'ask' } as const];
      await fixture.grant(clerk, [can(resource('fetch_page'), 'call')], { rules });
      const call = (amount: number): Promise<unknown> => clerk.mcp.callTool(tool('fetch_page'), { amount });
      await call(10);
      yield;
      const id = await askedBy(call(11));
      await fixture.owner.approveCall({ id });
      await call(11);
      check('whether it asked anew', (await askedBy(call(11))) !== id, true);
    },
  },

  'shared-quota': {
    promise: 'A quota is shared with every grant that is delegated from it.',
    control: 'A parent and its child each send one of the two messages that an hour allows.',
    expected: 'The next of either is `quota_exceeded`.',
    async *run(fixture) {
      const { planner, reviewer, grantId, to } = await fixture.pair({
        quota: { uses: 2, seconds: 3600 },
        delegationDepth: 1,
      });
      const helper = await fixture.agent('helper');
      await planner.createGrant({ subject: helper.id, parentId: grantId, capabilities: [sendTo(reviewer)] });
      for (const sender of [planner, helper]) await sender.send({ to, payload: 'within' });
      yield;
      for (const sender of [planner, helper])
        await refused(sender.send({ to, payload: 'beyond' }), 'quota_exceeded', { grantId });
    },
  },
};

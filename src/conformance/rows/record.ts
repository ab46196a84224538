import { check, eventually } from '../checks.ts';
import { can, mailOf } from '../fixture.ts';
import type { Rows } from '../row.ts';

export const recordRows: Rows = {
  'ack-reason': {
    promise: 'A recipient under a flow ceiling cannot pass text to the sender as the reason for a failure.',
    control: 'Before it is under one, the sender sees its reason.',
    expected: 'The sender sees `recipient_failed`.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      async function fail(): Promise<object> {
        const { sessionId, messageId } = await planner.send({ to, payload: 1 });
        await mailOf(reviewer);
        await reviewer.ack({ acks: [{ sessionId, messageId, outcome: 'failed', reason: 'its own words' }] });
        return planner.getDelivery({ sessionId, messageId });
      }
      check('the delivery', await fail(), { reason: 'its own words' });

      yield;
      await fixture.grant(reviewer, [can(`messages/${planner.id}`, 'reply')], { flowCeiling: 'trusted' });
      check('the delivery', await fail(), { state: 'failed', reason: 'recipient_failed' });
    },
  },
  'webhook-keeps-its-place': {
    promise: 'An event that a webhook did not take is not passed over.',
    control: 'Its endpoint, which speaks only MCP, turns a test event down.',
    expected: 'The webhook is `failing`, is behind, and has a time for its next attempt.',
    needsUpstream: true,
    async *run(fixture) {
      const { id } = await fixture.webhook({ types: ['agent.create'] });
      check('the test', await fixture.owner.testWebhook({ id }), { delivered: false });

      yield;
      await fixture.logged({ subject: (await fixture.agent('newcomer')).id });
      const webhook = await eventually('the attempt', async () => {
        const now = await fixture.owner.getWebhook({ id });
        return (now.status !== 'active' || now.behind === 0) && now;
      });
      const place = {
        status: webhook.status,
        isBehind: webhook.behind > 0,
        willRetry: webhook.retryAt !== null,
      };
      check('the webhook', place, { status: 'failing', isBehind: true, willRetry: true });
    },
  },
};

const DELIVERY = 'test/webhooks/delivery.test.ts';
const READS = 'test/durable-objects/ledger/reads.test.ts';

export default [
  { name: 'webhook-address-is-checked', tests: [[DELIVERY, 'a bad address']] },
  {
    name: 'webhook-keeps-its-order',
    rows: ['webhook-keeps-its-place'],
    tests: [[DELIVERY, 'before any later one']],
  },
  { name: 'dead-webhook-is-given-up', without: 'false', tests: [[DELIVERY, 'disabled by a 410']] },
  { name: 'failing-webhooks-leave-connections-free', tests: [[DELIVERY, 'silent endpoint']] },
  { name: 'deleted-webhook-hears-nothing', tests: [[DELIVERY, 'once it is deleted']] },
  { name: 'changed-webhook-stops-its-backlog', tests: [[DELIVERY, 'once it is deleted']] },
  { name: 'older-webhook-list-changes-nothing', tests: [[DELIVERY, 'an older list']] },
  { name: 'pruning-skips-nothing-silently', tests: [[DELIVERY, 'were pruned']] },
  {
    name: 'chat-text-holds-no-markup',
    without: 'text',
    tests: [['test/webhooks/sentence.node.test.ts', 'a mention']],
  },
  { name: 'export-is-logged', tests: [[READS, 'logs an export']] },
  { name: 'polled-export-is-logged-once', without: 'false', tests: [[READS, 'logs an export']] },
  { name: 'reply-read-is-logged-once', without: 'true', tests: [[READS, 'first read']] },
  {
    name: 'ack-reason-stays-under-the-ceiling',
    rows: ['ack-reason'],
    without: 'false',
    tests: [[READS, "an ack's reason"]],
  },
];

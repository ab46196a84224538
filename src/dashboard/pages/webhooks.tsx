import type { VNode } from 'preact';
import type { Webhook } from '../../client/index.ts';
import {
  DeleteWebhook,
  EditWebhook,
  NewWebhook,
  SwitchWebhook,
  TestWebhook,
  webhookName,
} from '../dialogs/webhooks.tsx';
import { count, number } from '../model/format.ts';
import { href } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Badge } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, figures, LiveTable, times } from '../ui/table.tsx';
import { Ago, Foreign, ForeignCode, IdLink } from '../ui/text.tsx';

const TONES = { active: 'good', failing: 'urgent', disabled: 'bad' } as const;

const Health = ({ status }: Webhook): VNode => <Badge tone={TONES[status]} label={status} />;

function filtersOf({ types, kinds, outcomes }: Webhook): string {
  const parts = [
    types?.join(', '),
    outcomes && `if ${outcomes.join(' or ')}`,
    kinds && `refusals of kind ${kinds.join(' or ')}`,
  ];
  return parts.filter(Boolean).join('; ') || 'every event';
}

const COLUMNS: Columns<Webhook> = {
  Webhook: {
    cell: (webhook) => (
      <a href={href(`webhooks/${webhook.id}`)}>
        <Foreign text={webhookName(webhook)} />
      </a>
    ),
    by: webhookName,
  },
  Status: {
    cell: (webhook) => (
      <span>
        <Health {...webhook} /> <span class="muted">{webhook.lastError}</span>
      </span>
    ),
    by: ({ status }) => status,
  },
  Gets: filtersOf,
  Behind: figures(({ behind }) => behind),
  'Last delivery': times(({ lastDeliveredAt }) => lastDeliveredAt),
};

export function WebhooksPage(): VNode {
  const live = useLive((api) => everything(api, 'listWebhooks'));
  const empty = (
    <Empty title="No webhooks yet" command="leasehold webhooks create URL --types approval.request">
      A webhook tells a chat channel or another service when an approval is waiting, or an agent is refused.
    </Empty>
  );
  return (
    <Page
      title="Webhooks"
      about="Each is sent the audit events that match its filters, signed and in order."
      actions={<DialogButton label="New webhook" does="createWebhook" dialog={<NewWebhook />} />}
    >
      <Panel title={live.data ? count(live.data.length, 'webhook') : 'Webhooks'}>
        <LiveTable live={live} columns={COLUMNS} rowKey="id" empty={empty} />
      </Panel>
    </Page>
  );
}

function Actions({ of }: { of: Webhook }): VNode {
  const enabled = of.status === 'disabled';
  return (
    <>
      <DialogButton label="Test" does="testWebhook" dialog={<TestWebhook of={of} />} />
      <DialogButton label="Edit" does="updateWebhook" dialog={<EditWebhook of={of} />} />
      <DialogButton
        label={enabled ? 'Resume' : 'Disable'}
        does="updateWebhook"
        dialog={<SwitchWebhook of={of} enabled={enabled} />}
      />
      <DialogButton label="Delete" look="danger" does="deleteWebhook" dialog={<DeleteWebhook of={of} />} />
    </>
  );
}

const WebhookFacts = (webhook: Webhook): VNode => (
  <section class="panel" aria-label="Settings">
    {webhook.missed > 0 && (
      <p class="notice urgent">
        It missed {count(webhook.missed, 'event')}, pruned from the log before it came to them.
      </p>
    )}
    <Facts
      of={{
        Status: <Health {...webhook} />,
        'Last error': webhook.lastError,
        'Failing since': webhook.failingSince && <Ago at={webhook.failingSince} />,
        'Next attempt': webhook.retryAt && <Ago at={webhook.retryAt} />,
        Host: <ForeignCode text={webhook.url} />,
        Gets: filtersOf(webhook),
        'Events behind': number(webhook.behind),
        'Last delivery': webhook.lastDeliveredAt ? <Ago at={webhook.lastDeliveredAt} /> : 'never',
        'URL set with': <IdLink id={webhook.keyId} to={href(`keys/${webhook.keyId}`)} />,
        Created: <Ago at={webhook.createdAt} />,
      }}
    />
  </section>
);

export function WebhookPage({ id }: PageProps): VNode {
  // Asking for one that has just been deleted would log a refusal.
  const live = useLive((api) => everything(api, 'listWebhooks'));
  const webhook = live.data?.find((each) => each.id === id);
  const gone = (
    <Empty title="No such webhook">
      It may have been deleted. <a href={href('webhooks')}>See those that stand</a>
    </Empty>
  );
  return (
    <Page
      title={webhook ? webhookName(webhook) : 'Webhook'}
      about={<code>{id}</code>}
      actions={webhook && <Actions of={webhook} />}
    >
      <Loaded live={live}>{() => (webhook ? <WebhookFacts {...webhook} /> : gone)}</Loaded>
    </Page>
  );
}

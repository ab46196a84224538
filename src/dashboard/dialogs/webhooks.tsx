import type { VNode } from 'preact';
import type { Input, Webhook } from '../../client/index.ts';
import { OUTCOMES } from '../../contract/audit.ts';
import { REFUSAL_KINDS } from '../../contract/refusals.ts';
import { count } from '../model/format.ts';
import { Check, Checks, Field, FormDialog, Lines } from '../ui/form.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import type { Values } from '../ui/values.ts';
import { NewSecret } from './keys.tsx';

export const webhookName = ({ name, url }: Webhook): string => name ?? url;

const shown = (secret: string): VNode => (
  <NewSecret secret={secret} kind="secret" about="Give this to the endpoint, to verify what it is sent." />
);

function ticked<Option extends string>(
  values: Values,
  name: string,
  options: readonly Option[],
): Option[] | null {
  const chosen = options.filter((option) => values.all(name).includes(option));
  return chosen.length > 0 ? chosen : null;
}

const settingsIn = (values: Values): Omit<Input<'createWebhook'>, 'url'> => ({
  name: values.optional('name'),
  types: values.lines('types') ?? null,
  kinds: ticked(values, 'kinds', REFUSAL_KINDS),
  outcomes: ticked(values, 'outcomes', OUTCOMES),
});

const Settings = ({ of }: { of?: Webhook }): VNode => (
  <>
    <Field
      label={of?.name ? 'Name' : 'Name (optional)'}
      name="name"
      required={Boolean(of?.name)}
      defaultValue={of?.name ?? ''}
    />
    <Lines
      label="Event types"
      name="types"
      defaultValue={of?.types?.join('\n')}
      hint="One a line, such as approval.request or grant.revoke. With none, every type."
    />
    <Checks
      label="Outcomes"
      name="outcomes"
      hint="With none ticked, every outcome. A revoke that succeeds is allowed."
    >
      {OUTCOMES.map((value) => (
        <Check name="outcomes" value={value} label={value} isOn={of?.outcomes?.includes(value)} />
      ))}
    </Checks>
    <Checks label="Kinds of refusal" name="kinds" hint="With any ticked, only refusals are sent.">
      {REFUSAL_KINDS.map((value) => (
        <Check name="kinds" value={value} label={value} isOn={of?.kinds?.includes(value)} />
      ))}
    </Checks>
  </>
);

export const NewWebhook = (): VNode => (
  <FormDialog
    title="New webhook"
    verb="Create webhook"
    blame={{ conflict: 'name' }}
    ifLost="If it is in the list, edit it to get a new secret."
    submit={async (api, values) =>
      shown((await api.createWebhook({ url: values.text('url'), ...settingsIn(values) })).secret)
    }
  >
    <Field
      label="URL"
      name="url"
      type="url"
      required
      hint="Its path is stored encrypted, and never shown again."
    />
    <Settings />
  </FormDialog>
);

export const EditWebhook = ({ of }: { of: Webhook }): VNode => (
  <FormDialog
    title={`Edit ${webhookName(of)}`}
    verb="Save"
    blame={{ conflict: 'name' }}
    isRepeatable
    submit={async (api, values) => {
      const changed = Object.entries(settingsIn(values)).filter(([name]) => values.isChanged(name));
      const { secret } = await api.updateWebhook({
        id: of.id,
        url: values.optional('url'),
        newSecret: values.has('newSecret'),
        ...Object.fromEntries(changed),
      });
      return secret ? shown(secret) : undefined;
    }}
  >
    <Field
      label="New URL (optional)"
      name="url"
      type="url"
      hint="It is sent whatever the old one has not taken."
    />
    <Settings of={of} />
    <Check name="newSecret" label="Sign with a new secret from now on" />
  </FormDialog>
);

export const TestWebhook = ({ of }: { of: Webhook }): VNode => (
  <FormDialog
    title={`Test ${webhookName(of)}`}
    verb="Send test"
    submit={async (api) => {
      const { error } = await api.testWebhook({ id: of.id });
      return <p class={`notice ${error ? 'bad' : 'good'}`}>{error ?? 'The endpoint took the test event.'}</p>;
    }}
  >
    <p>
      Posts one signed <code>webhook.test</code> event now, whatever the filters are.
    </p>
  </FormDialog>
);

export function SwitchWebhook({ of, enabled }: { of: Webhook; enabled: boolean }): VNode {
  const verb = enabled ? 'Resume' : 'Disable';
  return (
    <FormDialog
      title={`${verb} ${webhookName(of)}`}
      verb={verb}
      isRepeatable
      submit={async (api) => void (await api.updateWebhook({ id: of.id, enabled }))}
    >
      <p>
        {enabled
          ? `It goes on at once from where it stopped, ${count(of.behind, 'event')} back in the log.`
          : 'It is sent nothing until you resume it. It keeps its place for as long as the log keeps the events.'}
      </p>
    </FormDialog>
  );
}

export const DeleteWebhook = ({ of }: { of: Webhook }): VNode => (
  <TakeBack
    title={`Delete ${webhookName(of)}`}
    verb="Delete webhook"
    preview={async (api) => {
      const { url, behind } = await api.getWebhook({ id: of.id });
      return (
        <p>
          Nothing more is posted to <code>{url}</code>.{' '}
          {behind > 0 && `It is ${count(behind, 'event')} behind, and will never get those.`}
        </p>
      );
    }}
    act={async (api) => {
      const { complete } = await api.deleteWebhook({ id: of.id });
      return { complete, report: <p>The webhook is deleted.</p> };
    }}
  />
);

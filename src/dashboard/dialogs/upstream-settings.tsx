// Registering an upstream, and changing one.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { fieldError, hasCode } from '../../client/errors.ts';
import type { Client, Input, Upstream } from '../../client/index.ts';
import { OAuthGrant, UPSTREAM_DEFAULTS } from '../../contract/upstreams.ts';
import { GRANT_NAMES } from '../parts/upstreams.tsx';
import { href, oneOf } from '../state/address.ts';
import { Check, Checks, Control, Field, FormDialog, Lines, Select, type Values } from '../ui/form.tsx';

type Wanted = Input<'putUpstream'>;

const SWITCHES = {
  pin: 'Pin its tools: withhold any change until an owner accepts it',
  checkArguments: 'Refuse arguments that surely break a tool’s schema',
  identify: 'Tell it who is calling',
  declareRoots: 'Tell a 2025 server that its client has roots',
};

function headersIn(values: Values): Record<string, string> {
  const entries = (values.lines('headers') ?? []).map((line): [string, string] => {
    const colon = line.indexOf(':');
    if (colon < 1) throw fieldError('headers', 'must each be written as "Name: value"');
    return [line.slice(0, colon).trim(), line.slice(colon + 1).trim()];
  });
  return Object.fromEntries(entries);
}

function oauthIn(values: Values, stored: Upstream['oauth'] = null): Wanted['oauth'] {
  const grant = oneOf(OAuthGrant.options, values.text('oauth.grant'));
  if (!grant) return null;
  const [clientId, clientSecret, scope] = ['clientId', 'clientSecret', 'scope'].map((name) =>
    values.optional(`oauth.${name}`),
  );
  if (stored?.hasSecret && stored.clientId === clientId && !clientSecret)
    throw fieldError('oauth.clientSecret', 'must be given again when the grant or the scope changes');
  return { grant, clientId, clientSecret, scope };
}

/** A PUT replaces some settings even if they are left out, so those that were not touched are sent as they are `now`. */
function settingsIn(values: Values, now?: Upstream): Omit<Wanted, 'name'> {
  const isTouched = (name: string): boolean => !now || values.isChanged(name);
  const switches = Object.keys(SWITCHES).filter(isTouched);
  const headers = headersIn(values);
  return {
    url: now && !isTouched('url') ? now.url : values.text('url'),
    trust: now && !isTouched('trust') ? now.trust : (values.text('trust') as Upstream['trust']),
    cost: now && !isTouched('cost') ? now.cost : { perExchange: values.number('cost.perExchange') ?? 1 },
    headers,
    keepHeaders: now && Object.keys(headers).length === 0 && !values.has('dropHeaders'),
    oauth: isTouched('oauth') ? oauthIn(values, now?.oauth) : undefined,
    timeoutSeconds: isTouched('timeoutSeconds') ? values.number('timeoutSeconds') : undefined,
    ...Object.fromEntries(switches.map((name) => [name, values.has(name)])),
  };
}

function OAuthFields({ stored }: { stored: Upstream['oauth'] }): VNode {
  const [grant, setGrant] = useState(stored?.grant ?? '');
  const isMachine = grant === 'client_credentials';
  const clientHint = `Left empty, Leasehold registers itself. Your own client must redirect to ${location.origin}/oauth/callback.`;
  return (
    <>
      <Control
        label="OAuth"
        name="oauth.grant"
        hint={stored ? 'Another grant, client or scope revokes its tokens.' : undefined}
      >
        {(control) => (
          <select
            {...control}
            name="oauth.grant"
            value={grant}
            onChange={(event) => setGrant(event.currentTarget.value)}
          >
            <option value="">none</option>
            {OAuthGrant.options.map((each) => (
              <option value={each}>
                {GRANT_NAMES[each]} ({each})
              </option>
            ))}
          </select>
        )}
      </Control>
      {grant && (
        <>
          <Field
            label="Client id"
            name="oauth.clientId"
            defaultValue={stored?.clientId ?? ''}
            hint={isMachine ? undefined : clientHint}
          />
          <div class="fields">
            <Field
              label="Client secret"
              name="oauth.clientSecret"
              type="password"
              hint={stored?.hasSecret ? 'One is stored. Left empty, it is kept.' : undefined}
            />
            <Field
              label="Scope"
              name="oauth.scope"
              defaultValue={stored?.scope ?? ''}
              hint="Left empty, what the server asks for."
            />
          </div>
        </>
      )}
    </>
  );
}

function SettingsFields({ of }: { of?: Upstream }): VNode {
  const settings = of ?? UPSTREAM_DEFAULTS;
  const stored = of?.headerNames.join(', ');
  const kept = stored
    ? `Left empty, it keeps ${stored}.`
    : 'They are stored encrypted, and never shown again.';
  return (
    <>
      <Field
        label="URL"
        name="url"
        required
        defaultValue={of?.url}
        placeholder="https://tools.example.com/mcp"
        hint={of && 'A new URL takes back the calls in flight, and needs its headers or its sign-in again.'}
      />
      <Lines label="Secret headers" name="headers" hint={`One "Name: value" on each line. ${kept}`} />
      {stored && <Check label="Remove the stored headers" name="dropHeaders" />}
      <OAuthFields stored={of?.oauth ?? null} />
      <div class="fields">
        <Select
          label="Trust"
          name="trust"
          of={['untrusted', 'trusted']}
          chosen={of?.trust}
          hint="Flow ceilings stop the text of an untrusted server."
        />
        <Field
          label="Cost per exchange"
          name="cost.perExchange"
          type="number"
          required
          defaultValue={String(of?.cost.perExchange ?? 1)}
          hint="Taken from a grant’s budget."
        />
        <Field
          label="Timeout in seconds"
          name="timeoutSeconds"
          type="number"
          step="any"
          required
          defaultValue={String(settings.timeoutSeconds)}
          hint="How long a call may be silent."
        />
      </div>
      <Checks label="Options" name="options">
        {Object.entries(SWITCHES).map(([name, label]) => (
          <Check label={label} name={name} isOn={settings[name as keyof typeof SWITCHES]} />
        ))}
      </Checks>
    </>
  );
}

/** The same request would replace one that is there. */
async function requireFree(api: Client, name: string): Promise<void> {
  const taken = await api.getUpstream({ name }).catch((thrown: unknown) => {
    if (!hasCode(thrown, 'not_found')) throw thrown;
  });
  if (taken) throw fieldError('name', 'is taken by another upstream');
}

export const NewUpstream = (): VNode => (
  <FormDialog
    title="New upstream"
    verb="Register"
    ifLost="Close this and look for it in the list."
    submit={async (api, values) => {
      await requireFree(api, values.text('name'));
      const { name, oauth } = await api.putUpstream({ name: values.text('name'), ...settingsIn(values) });
      const next = oauth?.grant === 'authorization_code' ? 'Sign in to it' : 'See its tools';
      return (
        <p>
          {name} is registered. No agent can use it without a grant.{' '}
          <a href={href(`tools/${name}`)}>{next}</a>
        </p>
      );
    }}
  >
    <Field
      label="Name"
      name="name"
      required
      placeholder="search"
      hint="Its tools are granted and called under this name."
    />
    <SettingsFields />
  </FormDialog>
);

export const EditUpstream = ({ upstream }: { upstream: Upstream }): VNode => (
  <FormDialog
    title={`Edit ${upstream.name}`}
    verb="Save"
    isRepeatable
    submit={async (api, values) => {
      const { name } = upstream;
      await api.putUpstream({ name, ...settingsIn(values, await api.getUpstream({ name })) });
    }}
  >
    <SettingsFields of={upstream} />
  </FormDialog>
);

import type { VNode } from 'preact';
import type { Key } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { useOwner } from '../state/api.ts';
import { everything } from '../state/lists.ts';
import { Some } from '../ui/figures.tsx';
import { Check, Field, FormDialog } from '../ui/form.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { AgentLink, Ago, GrantLink } from '../ui/text.tsx';

export const NewSecret = ({ secret, about }: { secret: string; about: string }): VNode => (
  <>
    <p>{about}</p>
    <input
      class="secret"
      readOnly
      aria-label="The new key"
      value={secret}
      onFocus={(event) => event.currentTarget.select()}
    />
    <p class="notice urgent">Copy it now. It is stored only as a hash, and cannot be shown again.</p>
  </>
);

/** For an agent, or without one for an owner. */
export function NewKey({ agent }: { agent?: string }): VNode {
  const { workspace } = useOwner();
  return (
    <FormDialog
      title={agent ? `New key for ${agent}` : 'New owner key'}
      verb="Create key"
      submit={async (api, values) => {
        const label = values.optional('label');
        const { key } = await (agent
          ? api.createAgentKey({
              id: agent,
              label,
              device: values.optional('device'),
              sharedRun: values.has('sharedRun'),
            })
          : api.createOwnerKey({ id: workspace.id, label }));
        return <NewSecret secret={key} about="The other keys go on working until you revoke them." />;
      }}
    >
      <Field label="Label (optional)" name="label" />
      {agent && (
        <Field label="Device (optional)" name="device" hint="The only device that this key may register." />
      )}
      {agent && (
        <Check name="sharedRun" label="Make all that is done under it one run, as for a chat client" />
      )}
    </FormDialog>
  );
}

export function RevokeKey({ of: { id, agent, kind, lastUsedAt } }: { of: Key }): VNode {
  const { workspace } = useOwner();
  return (
    <TakeBack
      title={agent ? `Revoke a key of ${agent}` : 'Revoke an owner key'}
      verb="Revoke key"
      preview={async (api) => {
        const [keys, turns] = await Promise.all([
          everything(api, 'listKeys', { agent: agent ?? undefined, kind }),
          agent ? everything(api, 'listTurns', { agent }) : [],
        ]);
        const others = keys.filter((key) => key.id !== id && key.status === 'active');
        return (
          <>
            <p>
              <code>{id}</code>,{' '}
              {lastUsedAt ? (
                <>
                  last used <Ago at={lastUsedAt} />
                </>
              ) : (
                'never used'
              )}
              , stops working for good.{' '}
              {agent &&
                `So do its ${count(turns.filter(({ keyId }) => keyId === id).length, 'open turn')}, its device tokens and its sockets. `}
              Grants, sessions and waiting mail are left as they are.
            </p>
            <p>That leaves {count(others.length, 'live key')}.</p>
            {id === workspace.keyId && (
              <p class="notice urgent">You signed in with this key, so you will be signed out.</p>
            )}
          </>
        );
      }}
      act={async (api) => {
        const { complete, calls, grants, agents } = await api.revokeKey({ id });
        const report = (
          <>
            <p>
              The key is revoked.{' '}
              {grants.length + agents.length > 0
                ? 'If it was stolen, check what was made with it.'
                : 'No live grant or agent was made with it.'}
            </p>
            <Some
              title="Grants issued under it, which still stand"
              of={grants}
              show={(grant) => <GrantLink id={grant} />}
            />
            <Some
              title="Agents created under it, which still stand"
              of={agents}
              show={(made) => <AgentLink id={made} />}
            />
          </>
        );
        return { complete, calls, report };
      }}
    />
  );
}

import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Key } from '../../client/index.ts';
import { Role } from '../../contract/roles.ts';
import { count } from '../model/format.ts';
import { MadeLists } from '../parts/made.tsx';
import { href } from '../state/address.ts';
import { useOwner } from '../state/api.ts';
import { everything } from '../state/lists.ts';
import { Check, Field, FormDialog, Select } from '../ui/form.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { Ago, Foreign } from '../ui/text.tsx';

export function NewSecret(props: { secret: string; about: string; kind?: 'key' | 'secret' }): VNode {
  const { secret, about, kind = 'key' } = props;
  const field = useRef<HTMLTextAreaElement>(null);
  const [said, say] = useState('');
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(secret);
      say('Copied.');
    } catch {
      field.current?.select();
      say('The browser would not copy it. It is selected, so copy it by hand.');
    }
  }
  return (
    <>
      <p>{about}</p>
      <textarea
        ref={field}
        class="secret"
        readOnly
        rows={kind === 'key' ? 6 : 2}
        aria-label={`The new ${kind}`}
        value={secret}
        onFocus={(event) => event.currentTarget.select()}
      />
      <div class="actions">
        <button type="button" class="primary" autofocus onClick={() => void copy()}>
          Copy
        </button>
        <span role="status">{said}</span>
      </div>
      <p class="notice urgent">
        Copy it now. It is stored {kind === 'key' ? 'only as a hash' : 'encrypted'}, and cannot be shown
        again.
      </p>
    </>
  );
}

const ROLES =
  'A viewer reads lists and the log, but no content. An approver also decides approvals. An operator is a viewer who can take back. An owner does everything.';

/** For an agent, or without one for an owner. */
export function NewKey({ agent }: { agent?: string }): VNode {
  const { workspace } = useOwner();
  return (
    <FormDialog
      title={agent ? `New key for ${agent}` : 'New owner key'}
      verb="Create key"
      ifLost="Close this and look at the newest key. If it was made, nobody has its secret, so revoke it."
      submit={async (api, values) => {
        const label = values.optional('label');
        const { key } = await (agent
          ? api.createAgentKey({
              id: agent,
              label,
              device: values.optional('device'),
              sharedRun: values.has('sharedRun'),
            })
          : api.createOwnerKey({
              id: workspace.id,
              label,
              role: Role.parse(values.text('role')),
              expiresAt: values.time('expiresAt'),
            }));
        return <NewSecret secret={key} about="The other keys go on working until you revoke them." />;
      }}
    >
      <Field label="Label (optional)" name="label" />
      {!agent && <Select label="Role" name="role" of={Role.options} chosen="viewer" hint={ROLES} />}
      {!agent && <Field label="Expires (optional)" name="expiresAt" type="datetime-local" />}
      {agent && (
        <Field label="Device (optional)" name="device" hint="The only device that this key may register." />
      )}
      {agent && (
        <Check name="sharedRun" label="Make all that is done under it one run, as for a chat client" />
      )}
    </FormDialog>
  );
}

export const IdentifyKey = (): VNode => (
  <FormDialog
    title="Identify a key"
    verb="Identify"
    isRepeatable
    blame={{ not_found: 'key' }}
    submit={async (api, values) => {
      const { id } = await api.identifyKey({ key: values.text('key') });
      location.hash = href(`keys/${id}`);
    }}
  >
    <Field
      label="Key"
      name="key"
      required
      hint="Paste one that you found, such as in a log. It is not used, and not recorded."
    />
  </FormDialog>
);

export function RevokeKey({
  of: { id, agent, kind, label, status, lastUsedAt, connection },
}: {
  of: Key;
}): VNode {
  const { workspace } = useOwner();
  const isActive = status === 'active';
  return (
    <TakeBack
      title={agent ? `Revoke a ${connection ? 'connection' : 'key'} of ${agent}` : 'Revoke an owner key'}
      verb={isActive ? 'Revoke key' : 'Revoke its keys'}
      preview={async (api) => {
        const [keys, turns, made] = await Promise.all([
          everything(api, 'listKeys', { agent: agent ?? undefined, kind }),
          agent ? everything(api, 'listTurns', { agent }) : [],
          api.getKeyMade({ id }),
        ]);
        const live = keys.filter((key) => key.id !== id && key.status === 'active');
        const others = live.filter((key) => !key.connection);
        const connections = live.filter((key) => agent && key.connection && key.madeUnder === id);
        const theirs = made.liveKeys.filter((key) => key !== workspace.keyId);
        const also = `the ${count(theirs.length, 'live key')} made with it${theirs.length < made.liveKeys.length ? ', apart from yours' : ''}`;
        return (
          <>
            {isActive ? (
              <p>
                <code>{id}</code>
                {label && (
                  <>
                    {' '}
                    (<Foreign text={label} />)
                  </>
                )}
                ,{' '}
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
                Grants, sessions and waiting mail are left as they are. {agent ?? 'The workspace'} has{' '}
                {count(others.length, agent ? 'other live key' : 'other live owner key')}.
              </p>
            ) : (
              <p>This revokes {also}, for good.</p>
            )}
            {id === workspace.keyId && (
              <p class="notice urgent">You signed in with this key, so you will be signed out.</p>
            )}
            {connections.length > 0 && (
              <p class="notice urgent">
                That also ends {count(connections.length, 'connection')} made with it.
              </p>
            )}
            {isActive && theirs.length > connections.length && (
              <Check name="cascade" label={`Also revoke ${also}`} />
            )}
            <MadeLists made={made} />
          </>
        );
      }}
      act={async (api, values) => {
        const { complete, calls, ...made } = await api.revokeKey({
          id,
          cascade: !isActive || values.has('cascade'),
        });
        const report = (
          <>
            <p>
              The key is revoked. If it was stolen, check what was made with it.{' '}
              <a href={href(`keys/${id}`)}>Its page</a> keeps this list.
            </p>
            <MadeLists made={made} />
          </>
        );
        return { complete, calls, report };
      }}
    />
  );
}

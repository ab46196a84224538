import type { VNode } from 'preact';
import type { Key } from '../../client/index.ts';
import { RevokeKey } from '../dialogs/keys.tsx';
import { RestartKey } from '../dialogs/runs.tsx';
import { href } from '../state/address.ts';
import { useOwner } from '../state/api.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Empty, NoMatch } from '../ui/page.tsx';
import { type Columns, Table, times } from '../ui/table.tsx';
import { AgentLink, Foreign, IdLink, RunLink } from '../ui/text.tsx';

export const KeyLink = ({ id }: { id: string }): VNode => <IdLink id={id} to={href(`keys/${id}`)} />;

/** A connection that its client has ended may still need a restart, before its maker can consent again. */
export const KeyStatus = ({ of: { status, awaitsRestart } }: { of: Key }): VNode => (
  <>
    {!(awaitsRestart && status === 'active') && <Status of={status} />}{' '}
    {awaitsRestart && <Status of="awaitsRestart" />}
  </>
);

/** An agent, or for an owner key its role. */
export function Holder({ of: { id, agent, role } }: { of: Key }): VNode {
  const { workspace } = useOwner();
  return agent ? <AgentLink id={agent} /> : <>{`${role ?? ''}${id === workspace.keyId ? ' (you)' : ''}`}</>;
}

interface ActionProps {
  of: Key;
  size?: 'small' | '';
  /** The keys made with it that still work. They can be revoked through it even once it has ended. */
  liveKeys?: string[];
}

export function KeyActions({ of: key, size = '', liveKeys = [] }: ActionProps): VNode {
  const { workspace } = useOwner();
  const isActive = key.status === 'active';
  const hasLiveKeys = liveKeys.some((id) => id !== workspace.keyId);
  return (
    <>
      {(isActive || key.connection?.endedBy) && key.runId && (
        <DialogButton
          label="Restart"
          look={size}
          does="restartKey"
          dialog={<RestartKey of={key} runId={key.runId} />}
        />
      )}
      {(isActive || hasLiveKeys) && (key.kind === 'agent' || workspace.role === 'owner') && (
        <DialogButton
          label={isActive ? 'Revoke' : 'Revoke its keys'}
          look={`${size} danger`}
          does="revokeKey"
          dialog={<RevokeKey of={key} />}
        />
      )}
    </>
  );
}

const COLUMNS: Columns<Key> = {
  Key: ({ id }) => <KeyLink id={id} />,
  Holder: { cell: (key) => <Holder of={key} />, by: ({ agent, role }) => agent ?? role },
  Status: { cell: (key) => <KeyStatus of={key} />, by: ({ status }) => status },
  Label: { cell: ({ label }) => <Foreign text={label} />, by: ({ label }) => label },
  'Shared run': ({ runId }) => <RunLink id={runId} />,
  Created: times(({ createdAt }) => createdAt),
  Expires: times(({ expiresAt }) => expiresAt),
  'Last used': times(({ lastUsedAt }) => lastUsedAt),
  Actions: (key) => <KeyActions of={key} size="small" />,
};

export const KeyTable = ({ keys }: { keys: Key[] }): VNode => (
  <Table rows={keys} columns={COLUMNS} rowKey="id" empty={<NoMatch />} />
);

const ENDED_BY = { client: 'by its client', reuse: 'a spent code or token was used again' };

const CONNECTION_COLUMNS: Columns<Key> = {
  Client: {
    cell: ({ id, connection }) => (
      <div>
        <Foreign text={connection?.client} />
        <small>
          <KeyLink id={id} />
        </small>
      </div>
    ),
    by: ({ connection }) => connection?.client ?? null,
  },
  Host: ({ connection }) => <Foreign text={connection?.host} />,
  Endpoint: ({ connection }) => connection && <code>{new URL(connection.endpoint).pathname}</code>,
  Status: (key) => (
    <div>
      <KeyStatus of={key} />
      {key.connection?.endedBy && <small class="muted">{ENDED_BY[key.connection.endedBy]}</small>}
    </div>
  ),
  Run: ({ runId }) => <RunLink id={runId} />,
  'Signed in': times(({ createdAt }) => createdAt),
  'Last used': times(({ lastUsedAt }) => lastUsedAt),
  Actions: (key) => <KeyActions of={key} size="small" />,
};

/** The newest first. */
export function ConnectionTable({ keys }: { keys: Key[] }): VNode {
  const none = (
    <Empty title="No client has signed in">
      Give an MCP client the address <code>{location.origin}/mcp</code>, and it will ask for consent.
    </Empty>
  );
  return <Table rows={[...keys].reverse()} columns={CONNECTION_COLUMNS} rowKey="id" empty={none} />;
}

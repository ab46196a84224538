import type { VNode } from 'preact';
import type { Key } from '../../client/index.ts';
import { RevokeKey } from '../dialogs/keys.tsx';
import { RestartKey } from '../dialogs/runs.tsx';
import { useOwner } from '../state/api.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { NoMatch } from '../ui/page.tsx';
import { type Columns, Table } from '../ui/table.tsx';
import { AgentLink, Ago, AuditLink, Foreign, RunLink } from '../ui/text.tsx';

export function KeyTable({ keys }: { keys: Key[] }): VNode {
  const { workspace } = useOwner();
  const columns: Columns<Key> = {
    Key: ({ id }) => <AuditLink by="keyId" id={id} />,
    Holder: ({ id, agent }) =>
      agent ? <AgentLink id={agent} /> : id === workspace.keyId ? 'owner (you)' : 'owner',
    Status: ({ status }) => <Status of={status} />,
    Label: ({ label }) => <Foreign text={label} />,
    'Only device': ({ device }) => <Foreign text={device} />,
    'Shared run': ({ runId }) => <RunLink id={runId} />,
    'Last used': ({ lastUsedAt }) => <Ago at={lastUsedAt} />,
    Actions: (key) =>
      key.status === 'active' && (
        <>
          {key.runId && (
            <DialogButton
              label="Restart"
              look="small"
              does="restartKey"
              dialog={<RestartKey of={key} runId={key.runId} />}
            />
          )}
          <DialogButton label="Revoke" look="small danger" does="revokeKey" dialog={<RevokeKey of={key} />} />
        </>
      ),
  };
  return <Table rows={keys} columns={columns} rowKey="id" empty={<NoMatch />} />;
}

import type { VNode } from 'preact';
import type { Key } from '../../client/index.ts';
import { RevokeKey } from '../dialogs/keys.tsx';
import { href } from '../state/address.ts';
import { useOwner } from '../state/api.ts';
import { Status } from '../ui/badge.tsx';
import { Opens } from '../ui/dialog.tsx';
import { NoMatch } from '../ui/page.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { AgentLink, Ago, Foreign, IdLink } from '../ui/text.tsx';

export function KeyTable({ keys }: { keys: Key[] }): VNode {
  const { workspace } = useOwner();
  const columns: Column<Key>[] = [
    {
      head: 'Key',
      cell: ({ id }) => <IdLink id={id} to={href('audit', { keyId: id })} />,
    },
    {
      head: 'Holder',
      cell: ({ id, agent }) =>
        agent ? <AgentLink id={agent} /> : id === workspace.keyId ? 'owner (you)' : 'owner',
    },
    { head: 'Status', cell: ({ status }) => <Status of={status} /> },
    { head: 'Label', cell: ({ label }) => <Foreign text={label} /> },
    { head: 'Only device', cell: ({ device }) => <Foreign text={device} /> },
    { head: 'Last used', cell: ({ lastUsedAt }) => <Ago at={lastUsedAt} /> },
    {
      head: 'Actions',
      kind: 'actions',
      cell: (key) =>
        key.status === 'active' && (
          <Opens look="small danger" dialog={<RevokeKey of={key} />}>
            Revoke
          </Opens>
        ),
    },
  ];
  return <Table rows={keys} columns={columns} keyOf={({ id }) => id} empty={<NoMatch />} />;
}

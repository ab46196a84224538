import type { VNode } from 'preact';
import { filesResource, type StoredFile } from '../../contract/files.ts';
import { Forget } from '../dialogs/files.tsx';
import { bytes } from '../model/format.ts';
import { href } from '../state/address.ts';
import { useCursor } from '../state/cursor.ts';
import { useLive } from '../state/live.ts';
import { Opens } from '../ui/dialog.tsx';
import { Exact } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Column, PAGE_ROWS, Table } from '../ui/table.tsx';
import { Ago, Foreign, ShortId } from '../ui/text.tsx';

/** Each folder in the path leads to its own list. */
function Path({ path }: { path: string }): VNode {
  const names = path.split('/');
  return (
    <span>
      {names.slice(0, -1).map((name, index) => (
        <>
          <a href={href('files', { under: names.slice(0, index + 1).join('/') })}>
            <Foreign text={name} />
          </a>
          <span class="muted">/</span>
        </>
      ))}
      <Foreign text={names.at(-1)} />
    </span>
  );
}

const COLUMNS: Column<StoredFile>[] = [
  { head: 'Path', cell: ({ path }) => <Path path={path} /> },
  { head: 'Size', kind: 'number', cell: ({ size }) => bytes(size) },
  { head: 'SHA-256', cell: ({ sha256 }) => <ShortId id={sha256} /> },
  { head: 'Updated', cell: ({ updatedAt }) => <Ago at={updatedAt} /> },
  {
    head: 'Actions',
    kind: 'actions',
    cell: ({ path }) => (
      <>
        <a href={href('audit', { resource: filesResource(path) })}>History</a>
        <Opens look="small danger" dialog={<Forget path={path} />}>
          Forget
        </Opens>
      </>
    ),
  },
];

export function FilesPage({ query }: PageProps): VNode {
  const { under } = query;
  const cursor = useCursor([under]);
  const files = useLive(
    (api) => api.listFiles({ under, limit: PAGE_ROWS, after: cursor.after }),
    [under, cursor.after],
  );
  const empty = under ? (
    <Empty title="No files here">
      You can still forget this path, which stops the runs that read a file since deleted.
    </Empty>
  ) : (
    <Empty title="No files yet" command="leasehold files push ./docs">
      Agents read and search shared files under their grants. Every read is recorded, so that a file can be
      taken back.
    </Empty>
  );
  const actions = (
    <>
      <Exact query={query} name="under" label="Folder or file" />

      {under && (
        <Opens look="danger" dialog={<Forget path={under} />}>
          Forget this path
        </Opens>
      )}
    </>
  );
  return (
    <Page
      title="Files"
      about="Forgetting erases a file or a folder, and stops every run that read it. You see a preview first."
    >
      <Panel
        title="Shared files"
        about={
          under && (
            <>
              <a href={href('files')}>All files</a>/<Path path={under} />
            </>
          )
        }
        actions={actions}
      >
        <Loaded live={files}>
          {({ items, next }) => (
            <Table
              rows={items}
              columns={COLUMNS}
              keyOf={({ path }) => path}
              paged={{ cursor, next }}
              empty={empty}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

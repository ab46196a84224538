import type { VNode } from 'preact';
import type { StoredFile } from '../../contract/files.ts';
import { DeleteFile, DownloadFile, Forget, UploadFile } from '../dialogs/files.tsx';
import { bytes } from '../model/format.ts';
import { FileSearch } from '../parts/file-search.tsx';
import { href } from '../state/address.ts';
import { useMay } from '../state/may.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Exact } from '../ui/filters.tsx';
import { Empty, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, PagedTable, times } from '../ui/table.tsx';
import { Foreign, ShortId } from '../ui/text.tsx';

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

const COLUMNS: Columns<StoredFile> = {
  Path: { cell: ({ path }) => <Path path={path} />, by: ({ path }) => path },
  Size: { numeric: ({ size }) => bytes(size), by: ({ size }) => size },
  'SHA-256': ({ sha256 }) => <ShortId id={sha256} />,
  Updated: times(({ updatedAt }) => updatedAt),
  Actions: (file) => (
    <>
      <a href={href('audit', { file: file.path })}>History</a>
      <DialogButton label="Download" look="small" does="getFile" dialog={<DownloadFile path={file.path} />} />
      <DialogButton
        label="Delete"
        look="small danger"
        does="deleteFile"
        dialog={<DeleteFile file={file} />}
      />
      <DialogButton label="Forget" look="small danger" does="forget" dialog={<Forget path={file.path} />} />
    </>
  ),
};

export function FilesPage({ query }: PageProps): VNode {
  const { under } = query;
  const maySearch = useMay('search');
  const empty = under ? (
    <Empty title="No files here">
      You can still forget this path, which stops the turns that read a file since deleted.
    </Empty>
  ) : (
    <Empty title="No files yet" command="leasehold files push ./docs">
      Agents read and search shared files under their grants. Every read is recorded, so that a file can be
      taken back.
    </Empty>
  );
  const actions = (
    <>
      <Exact name="under" label="Folder or file" />

      {under && (
        <DialogButton label="Forget this path" look="danger" does="forget" dialog={<Forget path={under} />} />
      )}
    </>
  );
  return (
    <Page
      title="Files"
      about="Forgetting erases a file or a folder, and stops every turn that read it. With recall it stops their whole runs. You see a preview first."
      actions={<DialogButton label="Upload a file" does="putFile" dialog={<UploadFile under={under} />} />}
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
        <PagedTable
          read={(api, page) => api.listFiles({ under, ...page })}
          inputs={[under]}
          columns={COLUMNS}
          rowKey="path"
          empty={empty}
        />
      </Panel>
      {maySearch && <FileSearch under={under} />}
    </Page>
  );
}

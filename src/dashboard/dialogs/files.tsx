import type { VNode } from 'preact';
import { fieldError, hasCode } from '../../client/errors.ts';
import type { Output } from '../../client/index.ts';
import { etagOf, FILE_MEDIA, type StoredFile } from '../../contract/files.ts';
import { LIMITS } from '../../contract/limits.ts';
import { bytes, count } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { save } from '../state/save.ts';
import { Figure, Some } from '../ui/figures.tsx';
import { Check, Field, FormDialog } from '../ui/form.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { AgentLink, Foreign, ForeignCode, RunLink } from '../ui/text.tsx';

const FILES_NAMED = 100;

const RUNS_ARE = {
  preview: 'Their runs, which recall stops',
  forgotten: 'Their runs, which were not recalled',
  recalled: 'Their runs, which are stopped',
};

function ForgetFigures({ found, when }: { found: Output<'forget'>; when: keyof typeof RUNS_ARE }): VNode {
  const { erased, readers, readerCount, runs, wrote, unfollowed, partial } = found;
  const isDone = when !== 'preview';
  const readersIn = groupBy(readers, ({ traceId }) => traceId ?? '');
  return (
    <>
      <div class="figures">
        <Figure
          value={erased}
          label={`${erased === 1 ? 'file' : 'files'} ${isDone ? 'erased' : 'to erase'}`}
        />
        <Figure
          value={readerCount}
          label={`${readerCount === 1 ? 'turn' : 'turns'} read there`}
          tone="urgent"
        />
      </div>
      <Some
        title={readers.length < readerCount ? 'Some of the readers' : 'Readers'}
        of={[...groupBy(readers, ({ agent }) => agent)]}
        show={([agent, turns]) => (
          <>
            <AgentLink id={agent} /> <span class="muted">{count(turns.length, 'turn')}</span>
          </>
        )}
      />
      <Some
        title={RUNS_ARE[when]}
        of={runs}
        show={(id) => (
          <>
            <RunLink id={id} />{' '}
            <span class="muted">{[...new Set(readersIn.get(id)?.map(({ agent }) => agent))].join(', ')}</span>
          </>
        )}
      />
      <Some
        title="Written by those runs since, and left for you to judge"
        of={wrote}
        show={(path) => <Foreign text={path} />}
      />
      <Some
        title="Read with a bare key, so what they did next cannot be followed"
        of={unfollowed}
        show={(id) => <AgentLink id={id} />}
      />
      {partial && (
        <p class="notice urgent">This is partial: some history was dropped early, or a list was cut short.</p>
      )}
    </>
  );
}

export function Forget({ path }: { path: string }): VNode {
  return (
    <TakeBack
      title="Forget files"
      verb="Forget for good"
      preview={async (api) => {
        const [found, { items }] = await Promise.all([
          api.forget({ path, dryRun: true }),
          api.listFiles({ under: path, limit: FILES_NAMED }),
        ]);
        return (
          <>
            <p>
              This erases <ForeignCode text={path} /> and everything under it for good. Every turn that read
              there, and every turn that descends from one, is refused from then on.
            </p>
            <ForgetFigures found={found} when="preview" />
            <Some
              title={items.length < found.erased ? 'Some of the files' : 'Files'}
              of={items}
              show={(file) => <Foreign text={file.path} />}
            />
          </>
        );
      }}
      act={async (api, values) => {
        const recall = values.has('recall');
        const found = await api.forget({ path, recall, requestId: values.requestId });
        const report = (
          <>
            <ForgetFigures found={found} when={recall ? 'recalled' : 'forgotten'} />
            <p>
              {recall && 'What those runs stored from the read onward is erased. '}What an agent had already
              copied elsewhere is out of reach.
            </p>
          </>
        );
        return { complete: found.complete, report };
      }}
    >
      <Check
        name="recall"
        label="Recall: also stop their runs, and erase the messages and results that those stored from the read onward"
      />
    </TakeBack>
  );
}

export const UploadFile = ({ under }: { under?: string }): VNode => (
  <FormDialog
    title="Upload a file"
    verb="Upload"
    submit={async (api, values) => {
      const file = values.file('content');
      if (!file) throw fieldError('content', 'is required');
      if (file.size > LIMITS.fileBytes)
        throw fieldError('content', `is larger than ${bytes(LIMITS.fileBytes)}`);
      const typed = values.text('path');
      const { warnings } = await api
        .putFile({
          path: /(^|\/)$/.test(typed) ? typed + file.name : typed,
          content: new Uint8Array(await file.arrayBuffer()),
          ifNoneMatch: values.has('replace') ? undefined : '*',
        })
        .catch((thrown: unknown) => {
          const isTaken = hasCode(thrown, 'conflict') && !values.has('replace');
          throw isTaken ? fieldError('path', 'is taken. Choose another, or tick Replace') : thrown;
        });
      return (
        warnings && (
          <p class="notice urgent" role="alert">
            It is stored. <Foreign text={warnings.join('\n')} />
          </p>
        )
      );
    }}
  >
    <Field label="File" name="content" type="file" required />
    <Field
      label="Path"
      name="path"
      defaultValue={under && `${under}/`}
      hint="If it is empty or ends in a slash, the file keeps its name."
    />
    <Check label="Replace a file that is there" name="replace" />
  </FormDialog>
);

export const DeleteFile = ({ file }: { file: StoredFile }): VNode => (
  <FormDialog
    title="Delete a file"
    verb="Delete file"
    submit={async (api) => void (await api.deleteFile({ path: file.path, ifMatch: etagOf(file) }))}
  >
    <p>
      This deletes <ForeignCode text={file.path} />, unless it has been changed since it was listed. Turns
      that read it go on. To stop them too, forget it instead.
    </p>
  </FormDialog>
);

export const DownloadFile = ({ path }: { path: string }): VNode => (
  <FormDialog
    title="Download a file"
    verb="Download"
    isRepeatable
    submit={async (api) => {
      const { content } = await api.getFile({ path });
      save(path.slice(path.lastIndexOf('/') + 1), new Blob([new Uint8Array(content)], { type: FILE_MEDIA }));
    }}
  >
    <p>
      The audit log records that you read <ForeignCode text={path} />. A forget cannot reach your copy.
    </p>
  </FormDialog>
);

import type { VNode } from 'preact';
import type { Output } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { Figure, Some } from '../ui/figures.tsx';
import { Check } from '../ui/form.tsx';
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
        const found = await api.forget({ path, recall });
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

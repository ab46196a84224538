import type { VNode } from 'preact';
import type { Output } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { Figure, Some } from '../ui/figures.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { AgentLink, Foreign, ForeignCode } from '../ui/text.tsx';

const FILES_NAMED = 100;

function ForgetFigures({ found, isDone }: { found: Output<'forget'>; isDone: boolean }): VNode {
  const { erased, readers, readerCount } = found;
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
              there, and every run that descends from one, is refused from then on.
            </p>
            <ForgetFigures found={found} isDone={false} />
            <Some
              title={items.length < found.erased ? 'Some of the files' : 'Files'}
              of={items}
              show={(file) => <Foreign text={file.path} />}
            />
          </>
        );
      }}
      act={async (api) => {
        const found = await api.forget({ path });
        const report = (
          <>
            <ForgetFigures found={found} isDone />
            <p>What an agent had already copied elsewhere is not recalled.</p>
          </>
        );
        return { complete: found.complete, report };
      }}
    />
  );
}

import type { VNode } from 'preact';
import { count } from '../model/format.ts';
import { everything } from '../state/lists.ts';
import { Some } from '../ui/figures.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { grantLine } from './grants.tsx';

export const RemoveUpstream = ({ name }: { name: string }): VNode => (
  <TakeBack
    title={`Remove ${name}`}
    verb="Remove upstream"
    preview={async (api) => {
      const [grants, ...open] = await Promise.all([
        everything(api, 'listGrants', { status: 'active' }),
        everything(api, 'listTasks', { status: 'working' }),
        everything(api, 'listTasks', { status: 'input_required' }),
      ]);
      const reaches = (resource: string): boolean =>
        resource === 'tools' || `${resource}/`.startsWith(`tools/${name}/`);
      const reaching = grants.filter(
        ({ live, capabilities }) => live && capabilities.some(({ resource }) => reaches(resource)),
      );
      return (
        <>
          <p>
            No agent will be able to call its tools, and its stored headers are deleted. It has{' '}
            {count(open.flat().filter(({ upstream }) => upstream === name).length, 'open task')}.
          </p>
          <Some
            title="These grants stay, and would cover a new upstream of this name"
            of={reaching}
            show={grantLine}
          />
        </>
      );
    }}
    act={async (api) => ({
      complete: (await api.deleteUpstream({ name })).complete,
      report: <p>{name} is removed.</p>,
    })}
  />
);

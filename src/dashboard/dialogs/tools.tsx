import type { VNode } from 'preact';
import { acceptanceOf, type Withheld } from '../../client/review.ts';
import { UPSTREAM_TREES } from '../../contract/capabilities.ts';
import { count } from '../model/format.ts';
import { Changes } from '../parts/upstreams.tsx';
import { everything } from '../state/lists.ts';
import { Some } from '../ui/figures.tsx';
import { Check, FormDialog } from '../ui/form.tsx';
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
        UPSTREAM_TREES.some((tree) => resource === tree || `${resource}/`.startsWith(`${tree}/${name}/`));
      const reaching = grants.filter(
        ({ live, capabilities }) => live && capabilities.some(({ resource }) => reaches(resource)),
      );
      return (
        <>
          <p>
            No agent will be able to reach it, calls in flight are taken back, and its stored headers are
            deleted. It has{' '}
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
    act={async (api, values) => {
      const cancel = values.has('cancel');
      const report = (
        <p>
          {name} is removed. {cancel && 'It is being told to cancel its tasks and end its sessions.'}
        </p>
      );
      return { ...(await api.deleteUpstream({ name, cancel })), report };
    }}
  >
    <Check label="Also tell it to cancel its tasks and end its sessions" name="cancel" />
    <small class="muted">That keeps its address and headers, sealed, for up to a day.</small>
  </TakeBack>
);

/** It keeps the changes that it opened with, so a refresh behind it cannot alter what is accepted. */
export const AcceptChanges = ({ name, changes }: { name: string; changes: Withheld[] }): VNode => (
  <FormDialog
    title={`Accept ${count(changes.length, 'change')} of ${name}`}
    verb="Accept"
    submit={async (api) => void (await api.acceptUpstreamTools(acceptanceOf(name, changes)))}
  >
    <p>Agents will be shown exactly this. If {name} has changed it again, nothing is accepted.</p>
    {changes.map((each) => (
      <Changes of={each} />
    ))}
  </FormDialog>
);

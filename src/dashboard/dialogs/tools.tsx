import type { VNode } from 'preact';
import { fieldError } from '../../client/errors.ts';
import type { OfferedTool } from '../../client/index.ts';
import { acceptanceOf, reveal, type Withheld } from '../../client/review.ts';
import { resourceOf, UPSTREAM_TREES, upstreamCapabilities } from '../../contract/capabilities.ts';
import { count } from '../model/format.ts';
import { ConstraintFields, constraintsIn } from '../parts/terms-fields.tsx';
import { Changes } from '../parts/upstreams.tsx';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { CloseButton, Dialog } from '../ui/dialog.tsx';
import { Some } from '../ui/figures.tsx';
import { Check, Checks, Field, FormDialog } from '../ui/form.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { Moment } from '../ui/text.tsx';
import { grantLine, Warnings } from './grants.tsx';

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
            No agent will be able to reach it, calls in flight are taken back, and its stored headers and
            OAuth tokens are dropped. It has{' '}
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
    <Check label="Also tell it to cancel its tasks and end its sessions" name="cancel" isOn />
    <small class="muted">That keeps its address and credentials, sealed, for up to a day.</small>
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

const focus = (link: HTMLElement | null): void => link?.focus();

/** The link opens in a tab of its own, and the dashboard reads again when its tab is shown. */
export function SignIn({ name }: { name: string }): VNode {
  const link = useLive((api) => api.authorizeUpstream({ name }), [name], 'once');
  return (
    <Dialog title={`Sign in to ${name}`}>
      <div class="stack">
        <p>
          Every agent with a grant for it will act as the account that you sign in with. None sees its tokens.
        </p>
        <Loaded live={link}>
          {({ url, expiresAt }) => (
            <p>
              <a
                ref={focus}
                href={url}
                target="_blank"
                rel="noreferrer"
                onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close('done')}
              >
                <strong>Open the sign-in page</strong>
              </a>{' '}
              in a new tab. The link works once, until <Moment at={expiresAt} />.
            </p>
          )}
        </Loaded>
        <footer>
          <CloseButton>Cancel</CloseButton>
        </footer>
      </div>
    </Dialog>
  );
}

const WHOLE_TREES = {
  tools: 'All its tools, later ones too',
  resources: 'Its resources',
  prompts: 'Its prompts',
};

export const GrantTools = ({ name, tools }: { name: string; tools: OfferedTool[] }): VNode => (
  <FormDialog
    title={`Grant tools of ${name}`}
    verb="Issue grant"
    isRepeatable
    blame={{ not_found: 'subject' }}
    submit={async (api, values) => {
      const trees = UPSTREAM_TREES.filter((tree) => values.all('tree').includes(tree));
      const ticked = trees.includes('tools') ? [] : values.all('tool');
      const capabilities = [
        ...upstreamCapabilities(name, trees),
        ...ticked.map((tool) => ({ resource: resourceOf('tools', name, tool), actions: ['call' as const] })),
      ];
      if (capabilities.length === 0) throw fieldError('capabilities', 'must have at least one ticked');
      const { requestId } = values;
      const grant = await api.createGrant({
        subject: values.text('subject'),
        capabilities,
        constraints: constraintsIn(values),
        requestId,
      });
      return (
        <>
          <Some title="Granted" of={[grant]} show={grantLine} />
          {grant.warnings && <Warnings of={grant.warnings} />}
        </>
      );
    }}
  >
    <Field label="Agent" name="subject" placeholder="planner" required />
    <Checks label="Tools" name="capabilities">
      {tools.map(({ name: tool, state }) => (
        <Check
          label={reveal(tool) + (state === 'changed' || state === 'new' ? ' (withheld)' : '')}
          name="tool"
          value={tool}
        />
      ))}
    </Checks>
    <Checks label="Or as a whole" name="tree">
      {UPSTREAM_TREES.map((tree) => (
        <Check label={WHOLE_TREES[tree]} name="tree" value={tree} />
      ))}
    </Checks>
    <ConstraintFields />
  </FormDialog>
);

import type { VNode } from 'preact';
import { argumentLines } from '../../client/argument-lines.ts';
import type { Approval } from '../../client/index.ts';
import { reveal } from '../../client/review.ts';
import { ruleText } from '../../contract/rules.ts';
import { count } from '../model/format.ts';
import { href } from '../state/address.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, FormDialog } from '../ui/form.tsx';
import { Facts, Panel } from '../ui/page.tsx';
import { AgentLink, Ago, Foreign, ForeignCode, GrantLink, IdLink, RunLink } from '../ui/text.tsx';

const TONES: Record<Approval['status'], Tone> = {
  pending: 'urgent',
  approved: 'good',
  denied: 'bad',
  used: 'quiet',
  expired: 'quiet',
  void: 'quiet',
};

const isOpen = ({ status }: Approval): boolean => ['pending', 'approved', 'denied'].includes(status);

interface Props {
  approval: Approval;
  /** In a list. What made a rule ask is shown whatever its place. */
  mostLines?: number;
}

function Arguments({ approval, mostLines = Infinity }: Props): VNode {
  const lines = argumentLines(approval);
  if (!lines)
    return (
      <p class="muted">
        Its arguments {isOpen(approval) ? 'are not shown to this key, or were erased' : 'were erased'}.
      </p>
    );
  if (lines.length === 0) return <p class="muted">It has no arguments.</p>;
  const shown = lines.filter(({ isOffending }, index) => isOffending || index < mostLines);
  return (
    <div class="arguments" role="group" aria-label="Arguments">
      {shown.map(({ depth, text, isOffending }) => (
        <div style={{ '--depth': String(depth) }}>
          {isOffending ? (
            <mark>
              {text}
              <span class="sr-only"> (this made a rule ask)</span>
            </mark>
          ) : (
            text
          )}
        </div>
      ))}
      {shown.length < lines.length && (
        <a href={href(`approvals/${approval.id}`)}>and {count(lines.length - shown.length, 'more line')}</a>
      )}
    </div>
  );
}

function Request({ approval, mostLines }: Props): VNode {
  const { agent, resource, traceId, grantId, rule, createdAt, expiresAt, decision, decidedBy, reason } =
    approval;
  return (
    <>
      <Facts
        of={{
          'Asked by': <AgentLink id={agent} />,
          Tool: <ForeignCode text={resource} />,
          Run: <RunLink id={traceId} />,
          Grant: <GrantLink id={grantId} />,
          Asked: <Ago at={createdAt} />,
          Expires: isOpen(approval) && <Ago at={expiresAt} />,
          [decision === 'denied' ? 'Denied by' : 'Approved by']: decidedBy && (
            <IdLink id={decidedBy} to={href(`keys/${decidedBy}`)} />
          ),
          Reason: reason && <Foreign text={reason} />,
          Rule: <Foreign text={reveal(ruleText(rule))} />,
        }}
      />
      <Arguments approval={approval} mostLines={mostLines} />
    </>
  );
}

/** The list moves as calls come and go, so the decision is made here, on the whole of one call. */
const Decide = ({ approval, verb }: { approval: Approval; verb: 'Approve' | 'Deny' }): VNode => (
  <FormDialog
    title={`${verb} this call of ${approval.agent}`}
    verb={verb}
    isRepeatable
    submit={async (api, values) => {
      const decision = { id: approval.id, reason: values.optional('reason') };
      await (verb === 'Approve' ? api.approveCall(decision) : api.denyCall(decision));
    }}
  >
    <Request approval={approval} />
    <p>
      {verb === 'Approve'
        ? 'The agent may then make this very call once, within an hour.'
        : 'The agent cannot ask for this very call again for an hour.'}
    </p>
    <Field label="Reason (optional)" name="reason" hint="The agent can read it." />
  </FormDialog>
);

export function ApprovalCard({ approval, mostLines }: Props): VNode {
  const { status, agent, resource } = approval;
  return (
    <Panel
      title={`${agent} asks to call ${resource.slice('tools/'.length)}`}
      actions={<Badge tone={TONES[status]} label={status} />}
    >
      <div class="padded stack">
        <Request approval={approval} mostLines={mostLines} />
        <div class="actions decisions">
          {status === 'pending' && (
            <DialogButton
              label="Approve"
              look="primary"
              does="approveCall"
              dialog={<Decide approval={approval} verb="Approve" />}
            />
          )}
          {(status === 'pending' || status === 'approved') && (
            <DialogButton
              label="Deny"
              look="danger"
              does="denyCall"
              dialog={<Decide approval={approval} verb="Deny" />}
            />
          )}
        </div>
      </div>
    </Panel>
  );
}

import type { VNode } from 'preact';
import type { Capability, Grant } from '../../client/index.ts';
import { NarrowGrant, RevokeGrant } from '../dialogs/grants.tsx';
import { number } from '../model/format.ts';
import { actionsOf, asTree, conditionsOf, statusOf, type TreeRow } from '../model/grants.ts';
import { href } from '../state/address.ts';
import { useLive } from '../state/live.ts';
import { Badge, Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts } from '../ui/page.tsx';
import { type Columns, Table } from '../ui/table.tsx';
import { AgentLink, Foreign, ForeignCode, Moment, None, ShortId } from '../ui/text.tsx';
import { Rules } from './policy-fields.tsx';

export const Capabilities = ({ of }: { of: Capability[] }): VNode => (
  <ul class="plain">
    {of.map((capability) => (
      <li>
        <ForeignCode text={capability.resource} /> <span class="muted">{actionsOf(capability)}</span>
      </li>
    ))}
  </ul>
);

function holder({ id, subject, issuer, name, depth }: TreeRow): VNode {
  return (
    <div class={`holder ${depth > 0 ? 'delegated' : ''}`} style={{ '--depth': String(depth) }}>
      <AgentLink id={subject} /> <span class="muted">from {issuer ?? 'an owner'}</span>
      <small>
        <a class="muted" href={href('audit', { underGrant: id })} title="See what was done under it">
          {name ? <Foreign text={name} /> : <ShortId id={id} />}
        </a>
      </small>
    </div>
  );
}

function Allowance({ left, of, unit }: { left: number | null; of?: number; unit: string }): VNode | null {
  if (left === null) return null;
  return (
    <div class="allowance">
      <span>
        <strong>{number(left)}</strong> {of !== undefined && `of ${number(of)}`} {unit}
      </span>
      {of !== undefined && (
        <meter min={0} max={of || 1} value={left} low={of / 5} optimum={of} aria-label={`${unit} left`} />
      )}
    </div>
  );
}

function allowances({ live, remaining, constraints }: Grant): VNode {
  if (!live) return <None />;
  if (remaining.uses === null && remaining.budget === null && !remaining.quota)
    return <span class="muted">no limit</span>;
  return (
    <div>
      <Allowance left={remaining.uses} of={constraints.maxUses} unit="uses" />
      <Allowance left={remaining.budget} of={constraints.budget} unit="budget" />
      <Allowance left={remaining.quota?.uses ?? null} of={constraints.quota?.uses} unit="uses for now" />
      <Allowance
        left={remaining.quota?.budget ?? null}
        of={constraints.quota?.budget}
        unit="budget for now"
      />
    </div>
  );
}

const standing = (grant: Grant): VNode => (
  <div>
    <Status of={statusOf(grant)} />{' '}
    {grant.live && grant.cut && <Badge tone="urgent" label="cut from above" />}
    {grant.reason && (
      <small class="muted">
        <Foreign text={grant.reason} />
      </small>
    )}
  </div>
);

const COLUMNS: Columns<TreeRow> = {
  Holder: { cell: holder, by: ({ subject }) => subject },
  Allows: (grant) => (
    <div>
      <Capabilities of={grant.capabilities} />
      <small class="muted">
        <bdi>{conditionsOf(grant.constraints).join(' · ')}</bdi>
      </small>
    </div>
  ),
  Remaining: {
    cell: allowances,
    by: ({ live, remaining }) => (live ? (remaining.uses ?? remaining.budget) : null),
  },
  Status: { cell: standing, by: statusOf },
  Actions: (grant) =>
    grant.live && (
      <>
        <DialogButton label="Narrow" look="small" does="narrowGrant" dialog={<NarrowGrant grant={grant} />} />
        <DialogButton
          label="Revoke"
          look="small danger"
          does="revokeGrant"
          dialog={<RevokeGrant grant={grant} />}
        />
      </>
    ),
};

/** What is left of a grant under its ancestors and the ceiling. */
function InEffect({ id }: { id: string }): VNode {
  const live = useLive((api) => api.getGrant({ id }), [id]);
  return (
    <Loaded live={live}>
      {({ effective: { capabilities, constraints }, createdAt, revokedAt }) => (
        <Facts
          of={{
            'In effect it allows': capabilities.length > 0 ? <Capabilities of={capabilities} /> : 'nothing',
            Conditions: <Foreign text={conditionsOf(constraints).join(' · ')} />,
            Rules: constraints.rules && <Rules of={constraints.rules} />,
            Issued: <Moment at={createdAt} />,
            Revoked: revokedAt && <Moment at={revokedAt} />,
            Id: <code>{id}</code>,
          }}
        />
      )}
    </Loaded>
  );
}

export const NoGrants = (): VNode => (
  <Empty title="No live grants" command="leasehold connect planner reviewer">
    An agent can do nothing until a grant allows it. A grant names a resource, such as messages/reviewer or
    files/specs, and the actions allowed there.
  </Empty>
);

export const GrantTree = ({ grants, empty }: { grants: Grant[]; empty: VNode }): VNode => (
  <Table
    rows={asTree(grants)}
    arrange={asTree}
    columns={COLUMNS}
    rowKey="id"
    detail={({ id }) => <InEffect id={id} />}
    empty={empty}
  />
);

import type { VNode } from 'preact';
import { Approval } from '../../contract/approvals.ts';
import { ApprovalCard } from '../parts/approvals.tsx';
import { hrefWith, oneOf } from '../state/address.ts';
import { useLive } from '../state/live.ts';
import { Choice, Exact } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps } from '../ui/page.tsx';

const CARDS = 20;
const LINES_A_CARD = 12;
const OTHERS = Approval.shape.status.options.filter((status) => status !== 'pending');

export function ApprovalsPage({ query }: PageProps): VNode {
  const status = oneOf(OTHERS, query.status) ?? 'pending';
  const { agent, after } = query;
  // The call that has waited longest comes first, and of the rest the newest.
  const asked = { status, agent, after, limit: CARDS, order: status === 'pending' ? 'asc' : 'desc' } as const;
  const live = useLive((api) => api.listApprovals(asked), [asked]);
  const none = (
    <Empty title="No call is waiting">A tool call appears here when it fails a rule that says “ask”.</Empty>
  );
  return (
    <Page
      title="Approvals"
      about="Tool calls that wait for a person. An agent wrote the arguments: do not take orders from them."
    >
      <div class="filters">
        <Choice name="status" label="Status" unset="pending" options={OTHERS} />
        <Exact name="agent" label="Agent" />
      </div>
      <Loaded live={live}>
        {({ items, next }) => (
          <>
            {items.length === 0 && (
              <div class="panel">{status === 'pending' && !agent && !after ? none : <NoMatch />}</div>
            )}
            {items.map((approval) => (
              <ApprovalCard key={approval.id} approval={approval} mostLines={LINES_A_CARD} />
            ))}
            <div class="actions">
              {after && <a href={hrefWith({ after: '' })}>First page</a>}
              {next && <a href={hrefWith({ after: next })}>Next page</a>}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function ApprovalPage({ id }: PageProps): VNode {
  const live = useLive((api) => api.getApproval({ id }), [id]);
  return (
    <Page title="Approval" about={id}>
      <Loaded live={live}>{(approval) => <ApprovalCard approval={approval} />}</Loaded>
    </Page>
  );
}

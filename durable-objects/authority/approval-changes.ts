// The life of an approval: asked for by a call, decided by a person, and spent by the same call.
import { timeText } from '../../src/contract/fields.ts';
import { refusal, type Refusal, refuse } from '../../src/contract/refusals.ts';
import { upstreamGone } from '../../src/tasks/life.ts';
import { requireActor } from './access.ts';
import { approvalRecord, type StoredApproval } from './approvals.ts';
import type { ApprovalRecord, ApprovalWanted, Attempt, By, Decision, Spent } from './protocol.ts';
import type { Stores } from './stores.ts';

/** Spends this call's approval, or else says why the call cannot go yet, and asks for one if nobody has. */
export function spendOrAsk(
  stores: Stores,
  { agent, need }: Attempt,
  grantId: string,
  wanted: ApprovalWanted,
): Spent | Refusal {
  const { approvals, upstreams, grants, journal, nowMs } = stores;
  const {
    callDigest,
    upstreamId,
    argumentsText,
    refusal: asking,
    by: { actor, audit },
  } = wanted;
  requireActor(stores, actor);
  const [, name = ''] = need.resource.split('/');
  if (upstreams.find(name)?.id !== upstreamId) refuse(upstreamGone(name));
  const record = (type: string, details: object): void =>
    journal.record(audit, { type, grantId, details: { ...details } });

  let approval = approvals.openFor(callDigest, nowMs);
  if (!approval) {
    const cause = JSON.stringify({ rule: asking.details.rule, offending: wanted.offending });
    const whose = { agent, resource: need.resource, grantId, traceId: actor.runId ?? '' };
    const voidMs = grants.require(grantId).endsMs;
    approval = approvals.add(
      { id: wanted.id, ...whose, upstreamId, callDigest, voidMs, cause, argumentsText },
      nowMs,
    );
    record('approval.request', { approvalId: approval.id, expiresAt: timeText(approval.expiresMs) });
  }
  const { id: approvalId, status, reason, decidedBy, expiresMs } = approval;
  if (status === 'denied') {
    const message = `A person denied this call${reason ? ', and gave details.reason' : ''}.`;
    return refusal('approval_denied', message, { approvalId, reason });
  }
  // guard: call-waits-for-its-approval
  if (status !== 'approved')
    return { ...asking, details: { ...asking.details, approvalId, expiresAt: timeText(expiresMs) } };
  // guard: approval-is-spent-once
  approvals.spend(approvalId);
  const spent = { approvalId, approvedBy: decidedBy ?? '' };
  record('approval.use', spent);
  return spent;
}

/** Of the event, so that it is found under the agent's run and tool. */
const factsOf = ({ resource, grantId, traceId }: StoredApproval): object => ({ resource, grantId, traceId });

export function decide(
  stores: Stores,
  { id, decision, reason }: Decision,
  { actor, audit }: By,
): ApprovalRecord {
  const { approvals, journal, nowMs } = stores;
  const before = approvals.require(id, nowMs);
  const { status, agent: subject } = before;
  // The answer to a decision may be lost while a held call goes on to use it.
  if (status === decision || (status === 'used' && decision === 'approved')) return approvalRecord(before);
  if (status !== 'pending' && status !== 'approved')
    refuse('conflict', `The approval is ${status}, so it cannot be ${decision}.`, { status });
  approvals.decide(id, decision, actor.keyId, reason ?? null, nowMs);
  journal.record(audit, { ...factsOf(before), details: { approvalId: id, subject, reason } });
  return approvalRecord(approvals.require(id, nowMs));
}

export function endApprovals({ approvals, journal, nowMs }: Stores): void {
  for (const approval of approvals.endDue(nowMs)) {
    const { id: approvalId, agent, status: why } = approval;
    journal.record(
      { type: 'approval.end', agent, ...factsOf(approval) },
      { outcome: 'ended', details: { approvalId, why } },
    );
  }
}

import type { ApprovalRecord } from '../../durable-objects/authority/protocol.ts';
import type { Approval, approvalOperations } from '../contract/approvals.ts';
import { millis } from '../contract/fields.ts';
import { parseJson } from '../contract/json.ts';
import { APPROVERS } from '../contract/roles.ts';
import { agentOf, by, type Call, type Handlers } from './call.ts';
import { lastGate } from './last-gate.ts';

/** Well within the time that a Worker waits for an object. */
const WAIT_MS = 10_000;

function shownTo({ caller }: Call, approval: ApprovalRecord): Approval {
  // guard: only-approvers-read-arguments
  const mayRead = caller.kind === 'owner' && APPROVERS.includes(caller.role);
  const argumentsText = mayRead ? approval.argumentsText : null;
  return {
    ...approval,
    argumentsText,
    arguments: parseJson(argumentsText ?? 'null') as Approval['arguments'],
  };
}

/** Answers once the approval is no longer pending, the time is up or the caller has gone. */
export async function awaitDecision(
  call: Call<'owner' | 'turn'>,
  id: string,
  seconds: number,
): Promise<ApprovalRecord> {
  const untilMs = Date.now() + millis(seconds);
  for (;;) {
    const waitMs = Math.min(untilMs - Date.now(), WAIT_MS);
    const approval = await call.objects.authority.getApproval(id, agentOf(call), waitMs);
    if (approval.status !== 'pending' || waitMs < WAIT_MS || call.signal?.aborted) return approval;
  }
}

export const approvalHandlers: Handlers<typeof approvalOperations> = {
  async listApprovals(call, query) {
    const page = await call.objects.authority.listApprovals(query, agentOf(call));
    return { ...page, items: page.items.map((approval) => shownTo(call, approval)) };
  },

  async getApproval(call, { id, waitSeconds }) {
    const approval = await awaitDecision(call, id, waitSeconds);
    if (waitSeconds > 0) await lastGate(call);
    return shownTo(call, approval);
  },

  approveCall: async (call, order) =>
    shownTo(call, await call.objects.authority.decideApproval({ ...order, decision: 'approved' }, by(call))),
  denyCall: async (call, order) =>
    shownTo(call, await call.objects.authority.decideApproval({ ...order, decision: 'denied' }, by(call))),
};

import type { Result } from '../../../src/contract/refusals.ts';
import { decide } from '../approval-changes.ts';
import { approvalRecord } from '../approvals.ts';
import { bypassesOf } from '../bypasses.ts';
import { confirm, release } from '../confirming.ts';
import type { Answering } from '../core.ts';
import * as decisions from '../decisions.ts';
import type { ApprovalRecord, DecisionCalls } from '../protocol.ts';
import { recheck } from '../rechecks.ts';

export const decisionCalls: Answering<DecisionCalls> = {
  confirm: (core, attempt) => core.transaction((stores) => confirm(stores, attempt)),
  release: (core, holdId, uses) => core.transaction((stores) => release(stores, holdId, uses)),
  reachOf: (core, grantIds, purpose) => core.read((stores) => decisions.reachOf(stores, grantIds, purpose)),
  recheck: (core, calls) => core.read((stores) => calls.map((call) => recheck(stores, call))),
  explain: (core, question) => core.read((stores) => decisions.explain(stores, question)),
  findToolRules: (core, grantIds) => core.read((stores) => decisions.toolRulesOf(stores, grantIds)),
  findBypasses: (core, grantId) => core.read((stores) => bypassesOf(stores, grantId)),

  async getApproval(core, id, viewer, waitMs) {
    const look = (): Result<ApprovalRecord> =>
      core.read(({ approvals, nowMs }) => approvalRecord(approvals.require(id, nowMs, viewer)));
    const found = look();
    if (!found.ok || found.value.status !== 'pending' || waitMs <= 0) return found;
    await core.stores.approvals.waiters.wait(waitMs, id);
    return look();
  },

  listApprovals: (core, query, viewer) =>
    core.read(({ approvals, nowMs }) => ({
      ...approvals.page(query, viewer, nowMs),
      pending: approvals.countPending(['agent = ?', viewer ?? query.agent], nowMs),
    })),
  decideApproval: (core, order, by) => core.change(decide, order, by),
};

import type { Output } from '../../../src/contract/operations.ts';
import type { Result } from '../../../src/contract/refusals.ts';
import { TOPICS } from '../announcements.ts';
import type { Answering, Change, Core } from '../core.ts';
import * as grantChanges from '../grant-changes.ts';
import { grantInFull, grantsPage, grantView, heldFlowCeiling } from '../grant-views.ts';
import type { By, GrantCalls } from '../protocol.ts';

function changeGrant<Order extends { id: string }>(
  core: Core,
  change: Change<Order>,
  order: Order,
  by: By,
): Promise<Result<Output<'revokeGrant'>>> {
  const topic = TOPICS.grant(order.id);
  return core.announced(topic, core.change(change, order, by), (stores, complete) => ({
    grant: grantView(stores, stores.grants.require(order.id)),
    ...stores.announce.progress(topic, complete, stores.nowMs),
  }));
}

export const grantCalls: Answering<GrantCalls> = {
  issue: (core, request, by) => core.change(grantChanges.issue, request, by),
  narrow: (core, change, by) => changeGrant(core, grantChanges.narrow, change, by),
  revokeGrant: (core, order, by) => changeGrant(core, grantChanges.revoke, order, by),
  getGrant: (core, id, viewer) => core.read((stores) => grantInFull(stores, id, viewer)),
  listGrants: (core, query, viewer) => core.read((stores) => grantsPage(stores, query, viewer)),
  findGrantTree: (core, id) => core.read(({ grants }) => grants.treeOf(id)),
  findFlowCeiling: (core, agent, sinceMs) => core.read((stores) => heldFlowCeiling(stores, agent, sinceMs)),
  getCeiling: (core) => core.read(({ ceilings }) => ceilings.current),

  setCeiling(core, order, by) {
    const topic = TOPICS.ceiling;
    return core.announced(topic, core.change(grantChanges.setCeiling, order, by), (stores, complete, era) => {
      const { capabilities, closeTurns } = order;
      // guard: overtaken-ceiling-promises-no-early-end
      const isOvertaken = !closeTurns && era !== stores.ceilings.currentEra;
      return { capabilities, ...stores.announce.progress(topic, complete, stores.nowMs, isOvertaken) };
    });
  },
};

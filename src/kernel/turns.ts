import { CALLS_AT_ONCE } from '../../durable-objects/objects.ts';
import { timeText } from '../contract/fields.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuseField } from '../contract/operation.ts';
import { refuse } from '../contract/refusals.ts';
import type { Turn, turnOperations } from '../contract/turns.ts';
import { agentOfId, mintId } from '../crypto/ids.ts';
import { type Call, type Handlers, isTurn } from './call.ts';
import { lineageOf, prove } from './lineage.ts';
import { openTurn } from './open-turn.ts';
import { reachOf } from './reach.ts';

/** The agent whose turn this is. An owner may name any turn, and a turn only itself. */
function holderOf(call: Call<'owner' | 'turn'>, id: string): string {
  const agent = isTurn(call) && call.caller.id !== id ? undefined : agentOfId('turn', id);
  return agent ?? refuse('not_found', 'There is no such turn.');
}

/** A list of turns goes on from after a turn, or from the start of an agent's. */
function readCursor(after: string | undefined): { agent: string; turnId: string } {
  if (after === undefined) return { agent: '', turnId: '' };
  if (after.startsWith('@')) return { agent: after.slice(1), turnId: '' };
  return {
    agent: agentOfId('turn', after) ?? refuseField('after', 'is not the "next" of an earlier page'),
    turnId: after,
  };
}

export const turnHandlers: Handlers<typeof turnOperations> = {
  openTurn,

  getReach: async ({ objects, caller }) => ({ reach: await reachOf(objects, caller) }),

  /** Turns live with their agents, so this asks a batch of the recently active ones. A page may be short. */
  async listTurns({ objects }, { agent, limit, after }) {
    const from = readCursor(after);
    const agents = agent ? [agent] : await objects.authority.recentAgents(from.agent, CALLS_AT_ONCE + 1);
    const items: Turn[] = [];
    for (const id of agents.slice(0, CALLS_AT_ONCE)) {
      const afterId = id === from.agent ? from.turnId : '';
      items.push(...(await objects.agent(id).listOpenTurns(afterId, limit + 1 - items.length)));
      if (items.length > limit) return { items: items.slice(0, limit), next: items[limit - 1]?.id ?? null };
    }
    const unasked = agents[CALLS_AT_ONCE];
    return { items, next: unasked === undefined ? null : `@${unasked}` };
  },

  getTurn: (call, { id }) => call.objects.agent(holderOf(call, id)).getTurn(id),

  async closeTurn(call, { id }) {
    return {
      calls: 0,
      ...(await call.objects.agent(holderOf(call, id)).closeTurn(id, call.audit)),
      complete: true,
    };
  },

  async pauseTurn(call, { id }) {
    const agent = call.objects.agent(holderOf(call, id));
    const pauseId = mintId('pause');
    const expiresMs = Date.now() + LIMITS.pauseSeconds * 1000;
    await prove(call.objects, lineageOf(call.caller), expiresMs);
    await agent.pauseTurn(id, pauseId, expiresMs, call.audit);
    return { pauseId, expiresAt: timeText(expiresMs) };
  },
};

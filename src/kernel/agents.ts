import type { AgentChanged, Suspension } from '../../durable-objects/authority/protocol.ts';
import { covers } from '../authority/capabilities.ts';
import type { agentOperations } from '../contract/agents.ts';
import { messagesResource } from '../contract/capabilities.ts';
import { millis } from '../contract/fields.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuseField } from '../contract/operation.ts';
import type { Checked, Output } from '../contract/operations.ts';
import { asFailure } from '../contract/refusals.ts';
import type { Tally } from '../contract/sessions.ts';
import { mintId } from '../crypto/ids.ts';
import { NO_MAIL } from '../transport/lease.ts';
import { authorized } from './authorize.ts';
import { by, type Call, type Handlers, isTurn } from './call.ts';
import { requireHeld, requirePolicySupport } from './grants.ts';
import { mintKey } from './keys.ts';
import { ancestryFrom, lineageOf, prove } from './lineage.ts';
import { reachOf } from './reach.ts';

/** How many pages of agents one page of recipients looks through. */
const PAGES_SEARCHED = 10;

async function enrol(
  call: Call<'owner' | 'turn'>,
  { id, grants = [], ...settings }: Checked<'createAgent'>,
  ancestry: string[],
): Promise<Output<'createAgent'>> {
  const { token, key } = mintKey(call.env, call.objects.workspace, id);
  const issues = grants.map((grant) => ({ ...grant, id: mintId('grant'), subject: id }));
  const agent = await call.objects.authority.enrol(
    { ...settings, id, key, ancestry, grants: issues },
    by(call),
  );
  return { ...agent, key: token, keyId: key.id };
}

async function spawn(call: Call<'turn'>, input: Checked<'createAgent'>): Promise<Output<'createAgent'>> {
  const { objects, caller } = call;
  const need = { resource: 'agents', action: 'spawn' } as const;
  await requirePolicySupport(call, input.grants ?? []);
  return authorized(call, { need, skipProof: true }, async (call) => {
    // The child inherits the turn's captures, so they are proved and then kept for as long as it lives.
    const lineage = lineageOf(caller);
    const ancestry = ancestryFrom(lineage);
    await prove(objects, lineage, Date.now() + millis(input.ttlSeconds ?? LIMITS.spawnSeconds.default));
    for (const { parentId } of input.grants ?? []) requireHeld(caller, parentId);
    return enrol(call, { ...input, id: `${caller.agent}.${input.id}` }, ancestry);
  });
}

/** The authority has told the directory, or will. This asks the directory about the sessions in turn. */
async function withSessions(call: Call, changed: AgentChanged): Promise<Output<'haltAgent'>> {
  const sessions = await call.objects.directory
    .confirmFamily(changed.agent.id)
    .catch((thrown: unknown): Tally & { complete: boolean } => {
      asFailure(thrown);
      return { ...NO_MAIL, complete: false };
    });
  return { ...sessions, ...changed, complete: changed.complete && sessions.complete };
}

async function setSuspended(call: Call<'owner'>, order: Suspension): Promise<Output<'suspendAgent'>> {
  const changed = await call.objects.authority.setSuspended(order, by(call));
  const { agent, complete } = await withSessions(call, changed);
  return { agent, complete };
}

export const agentHandlers: Handlers<typeof agentOperations> = {
  createAgent(call, input) {
    if (isTurn(call)) return spawn(call, input);
    if (input.ttlSeconds !== undefined) refuseField('ttlSeconds', 'is only for an agent that spawns another');
    if (input.grants !== undefined)
      refuseField('grants', 'is only for an agent that spawns another; owners use POST /v1/grants');
    return enrol(call, input, []);
  },

  listAgents: ({ objects }, query) => objects.authority.listAgents(query),
  getAgent: ({ objects }, { id }) => objects.authority.getAgent(id),

  async listRecipients({ objects, caller }, { limit, after }) {
    const reach = await reachOf(objects, caller);
    const items: Output<'listRecipients'>['items'] = [];
    let next = after;
    for (let pages = 0; pages < PAGES_SEARCHED; pages++) {
      const page = await objects.authority.listAgents({ limit: LIMITS.page.most, after: next });
      for (const { id, description, status } of page.items) {
        if (status === 'halted' || !covers(reach, { resource: messagesResource(id), action: 'send' }))
          continue;
        if (items.length === limit) return { items, next: items.at(-1)?.id ?? null };
        items.push({ id, description });
      }
      if (page.next === null) return { items, next: null };
      next = page.next;
    }
    return { items, next: next ?? null };
  },

  async updateAgent(call, change) {
    const { agent, complete } = await call.objects.authority.editAgent(change, by(call));
    return { ...agent, complete };
  },

  suspendAgent: (call, order) => setSuspended(call, { ...order, suspended: true }),
  resumeAgent: (call, order) => setSuspended(call, { ...order, suspended: false }),
  haltAgent: async (call, order) => withSessions(call, await call.objects.authority.halt(order, by(call))),
};

import type { Order } from '../../durable-objects/directory/protocol.ts';
import { MOST_ASKED } from '../../durable-objects/objects.ts';
import { messagesResource } from '../contract/capabilities.ts';
import { refuseField } from '../contract/operation.ts';
import { asFailure } from '../contract/refusals.ts';
import type { sessionOperations, Tally } from '../contract/sessions.ts';
import { aboutSession, openSession, readSession } from './addresses.ts';
import { authorized } from './authorize.ts';
import { agentOf, by, type Call, type Handlers, isTurn } from './call.ts';
import { idFor } from './creation-ids.ts';

const ordering = <T>(
  call: Call<'owner' | 'turn'>,
  { id, reason }: { id: string; reason?: string },
  act: (order: Order) => Promise<T>,
): Promise<T> => aboutSession(call, id, (call) => act({ id, reason, ...by(call) }));

const TALLIES_WITHIN_MS = 1000;

/** A busy session seldom reports to the directory, so it is asked. One that is slow to answer is shown as it last reported. */
async function talliesOf({ objects }: Call, ids: string[]): Promise<Map<string, Tally>> {
  const [quick, tallies] = [objects.within(TALLIES_WITHIN_MS), new Map<string, Tally>()];
  const ask = async (id: string): Promise<unknown> =>
    tallies.set(id, (await quick.session(id).report()).tally);
  await Promise.all(ids.slice(0, MOST_ASKED).map((id) => ask(id).catch(asFailure)));
  return tallies;
}

export const sessionHandlers: Handlers<typeof sessionOperations> = {
  /** An agent opens a session only from itself, and only to an agent that it may message. Opening takes no use. */
  openSession(call, input) {
    const { from, to, collaborationId, expiresAt } = input;
    const expiresMs = expiresAt === undefined ? undefined : Date.parse(expiresAt);
    const opening = {
      id: idFor('ses', call, input),
      to,
      expiresMs,
      collaborationId,
      whenBarred: 'ask',
    } as const;
    if (!isTurn(call))
      return openSession(call, { ...opening, from: from ?? refuseField('from', 'is required of an owner') });
    if (from !== undefined) refuseField('from', 'is only for owners');
    if (collaborationId !== undefined) refuseField('collaborationId', 'is only for owners');
    const need = { resource: messagesResource(to), action: 'send' } as const;
    return authorized(call, { need, uses: 0 }, (call) =>
      openSession(call, { ...opening, from: call.caller.agent }),
    );
  },
  async listSessions(call, query) {
    const { busy = [], items, next } = await call.objects.directory.listSessions(query, agentOf(call));
    const tallies = await talliesOf(call, busy);
    return { items: items.map((each) => ({ ...each, tally: tallies.get(each.id) ?? each.tally })), next };
  },
  getSession: (call, { id }) => aboutSession(call, id, (call) => readSession(call, id)),
  approveSession: (call, input) => ordering(call, input, call.objects.directory.approve),
  renewSession: (call, input) =>
    ordering(call, input, (order) => call.objects.directory.renew(order, Date.parse(input.expiresAt))),
  revokeSession: (call, input) => ordering(call, input, call.objects.directory.revoke),
  closeSession: (call, input) =>
    ordering(call, input, (order) => call.objects.directory.close(order, call.caller.agent)),
  listBars: ({ objects }, query) => objects.directory.listBars(query),

  createCollaboration: (call, input) =>
    call.objects.directory.createCollaboration(
      { id: idFor('col', call, input), ...by(call) },
      input.name,
      input.expiresAt === undefined ? null : Date.parse(input.expiresAt),
    ),
  listCollaborations: ({ objects }, query) => objects.directory.listCollaborations(query),
  getCollaboration: ({ objects }, { id }) => objects.directory.getCollaboration(id),
  revokeCollaboration: (call, input) => call.objects.directory.revokeCollaboration({ ...input, ...by(call) }),
};

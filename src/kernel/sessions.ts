import type { Order } from '../../durable-objects/directory/directory.ts';
import { messagesResource } from '../contract/capabilities.ts';
import { refuseField } from '../contract/operation.ts';
import type { Checked, Output } from '../contract/operations.ts';
import type { sessionOperations } from '../contract/sessions.ts';
import { mintId } from '../crypto/ids.ts';
import { readSession, remember, sessionIdOf } from './addresses.ts';
import { obtainPermit } from './authorize.ts';
import { agentOf, by, type Call, type Handlers, isTurn } from './call.ts';

function aboutSession(call: Call<'owner' | 'turn'>, { id, reason }: { id: string; reason?: string }): Order {
  return { id: sessionIdOf(call, id), reason, ...by(call) };
}

/** An agent opens a session only from itself, and only to an agent that it may message. Opening takes no use. */
async function senderOf(
  call: Call<'owner' | 'turn'>,
  { from, to, collaborationId }: Checked<'openSession'>,
): Promise<string> {
  if (!isTurn(call)) return from ?? refuseField('from', 'is required of an owner');
  if (from !== undefined) refuseField('from', 'is only for owners');
  if (collaborationId !== undefined) refuseField('collaborationId', 'is only for owners');
  await obtainPermit(call, { need: { resource: messagesResource(to), action: 'send' }, uses: 0 });
  return call.caller.agent;
}

async function openSession(
  call: Call<'owner' | 'turn'>,
  input: Checked<'openSession'>,
): Promise<Output<'openSession'>> {
  const { to, collaborationId, expiresAt } = input;
  const from = await senderOf(call, input);
  const { actor, audit } = by(call);
  const expiresMs = expiresAt === undefined ? undefined : Date.parse(expiresAt);
  const session = await call.objects.directory.open(
    { id: mintId('ses'), from, to, actor, expiresMs, collaborationId, whenBarred: 'ask' },
    audit,
  );
  remember(call, session);
  return session;
}

export const sessionHandlers: Handlers<typeof sessionOperations> = {
  openSession,
  listSessions: (call, query) => call.objects.directory.listSessions(query, agentOf(call)),
  getSession: (call, { id }) => readSession(call, id),
  approveSession: (call, input) => call.objects.directory.approve(aboutSession(call, input)),
  renewSession: (call, input) =>
    call.objects.directory.renew(aboutSession(call, input), Date.parse(input.expiresAt)),
  revokeSession: (call, input) => call.objects.directory.revoke(aboutSession(call, input)),
  closeSession: (call, input) => call.objects.directory.close(aboutSession(call, input), call.caller.agent),
  listBars: ({ objects }, query) => objects.directory.listBars(query),

  createCollaboration: (call, { name, expiresAt }) =>
    call.objects.directory.createCollaboration(
      { id: mintId('col'), ...by(call) },
      name,
      expiresAt === undefined ? null : Date.parse(expiresAt),
    ),
  listCollaborations: ({ objects }, query) => objects.directory.listCollaborations(query),
  getCollaboration: ({ objects }, { id }) => objects.directory.getCollaboration(id),
  revokeCollaboration: (call, input) => call.objects.directory.revokeCollaboration({ ...input, ...by(call) }),
};

import type { Command } from 'commander';
import type { Client, Grant, Session } from '../../client/index.ts';
import { messagesResource } from '../../contract/capabilities.ts';
import type { Context } from '../context.ts';
import { aligned } from '../format.ts';
import { time } from '../values.ts';

interface Options {
  reply?: boolean;
  expiresAt?: string;
  collaborationId?: string;
}

type Made<Thing> = Thing & { created: boolean };

export const isLive = ({ status }: Session): boolean => status === 'pending' || status === 'active';

/** Under a name, so that asking again finds the same grant. */
const allow = (
  owner: Client,
  subject: string,
  action: 'send' | 'reply',
  other: string,
): Promise<Made<Grant>> =>
  owner.createGrant({
    subject,
    name: `${action} to ${other}`,
    capabilities: [{ resource: messagesResource(other), actions: [action], scope: 'exact' }],
  });

async function sessionFor(owner: Client, from: string, to: string, options: Options): Promise<Made<Session>> {
  const { expiresAt, collaborationId } = options;
  for await (const session of owner.paginate('listSessions', { from, to })) {
    if (!isLive(session) || !session.approved || session.collaborationId !== (collaborationId ?? null))
      continue;
    const found = expiresAt
      ? await owner.untilComplete('renewSession', { id: session.id, expiresAt })
      : session;
    return { ...found, created: false };
  }
  return owner.openSession({ from, to, expiresAt, collaborationId });
}

/** The session goes first: it is the likelier to be refused, and alone it lets nothing through. */
export async function connect(
  owner: Client,
  from: string,
  to: string,
  options: Options = {},
): Promise<{ session: Made<Session>; grants: Made<Grant>[] }> {
  const session = await sessionFor(owner, from, to, options);
  const grants = [await allow(owner, session.from, 'send', session.to)];
  if (options.reply !== false) grants.push(await allow(owner, session.to, 'reply', session.from));
  return { session, grants };
}

export function addConnect(program: Command, context: Context): void {
  program
    .command('connect')
    .description('Let one agent message another: the grants and the session in one step')
    .argument('<from>', 'the sender')
    .argument('<to>', 'the recipient')
    .option('--no-reply', 'Do not let the recipient reply.')
    .option('--expires-at <time>', 'When the session ends: RFC 3339, or how long ahead.', time('ahead'))
    .option('--collaboration-id <id>', 'The collaboration that the session belongs to.')
    .action(async (from: string, to: string, options: Options) => {
      const { session, grants } = await connect(context.client('owner'), from, to, options);
      const row = (thing: Made<{ id: string }>, what: string): string[] => [
        thing.created ? '  new' : '  kept',
        thing.id,
        what,
      ];
      context.terminal.show({ session, grants }, [
        `${session.from} may message ${session.to}, from its next turn on.`,
        ...aligned([
          ...grants.map((grant) => row(grant, `${grant.subject} may ${grant.name ?? ''}`)),
          row(session, `${session.status}, until ${session.expiresAt}`),
        ]),
        ...(session.status === 'pending' ? [`Messages park until ${session.to} has a device.`] : []),
      ]);
    });
}

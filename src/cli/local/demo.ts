import type { Command } from 'commander';
import { type Client, createClient } from '../../client/index.ts';
import type { Context } from '../context.ts';
import { serve } from './dev.ts';
import { playDrill } from './drill.ts';
import { narrator, outcomeOf, type Tell } from './narrator.ts';
import { newSecret } from './secrets.ts';

async function playRevocation(owner: Client, tell: Tell): Promise<void> {
  const { as } = owner;
  const planner = as((await owner.createAgent({ id: 'planner' })).key);
  const reviewer = as((await owner.createAgent({ id: 'reviewer' })).key);
  await owner.createAgent({ id: 'archivist' });
  const grant = await owner.createGrant({
    subject: 'planner',
    capabilities: [{ resource: 'messages', actions: ['send'] }],
  });
  const { id: sessionId, status } = await owner.openSession({ from: 'planner', to: 'reviewer' });
  tell(
    'A second story. An owner lets planner send, and opens a session to reviewer, who has no device yet.',
    { grantId: grant.id, session: status },
    { session: 'pending' },
  );

  const { id: turnId, token } = await planner.openTurn();
  const turn = as(token);
  const first = await turn.send({ sessionId, payload: 'Please review the plan.' });
  tell(
    'planner opens a turn and sends. The message parks.',
    { status: first.status, parked: first.parked, grantId: first.grantId },
    { parked: true, grantId: grant.id },
  );

  const device = as((await reviewer.registerDevice({ device: 'laptop' })).token);
  const [message] = (await device.receive({ waitSeconds: 30 })).items;
  const { messageId } = first;
  tell(
    "reviewer's laptop appears, and gets the message.",
    { sender: message?.sender, payload: String(message?.payload) },
    { payload: 'Please review the plan.' },
  );
  await device.ack({ acks: [{ sessionId, messageId, outcome: 'done' }] });

  const { complete, stopped, exposed, delivered } = await owner.revokeSession({ id: sessionId });
  tell(
    "The owner revokes the session in the middle of planner's turn, and learns what had already left.",
    { complete, stopped, exposed, delivered },
    { complete: true, delivered: 1 },
  );

  tell(
    'planner sends again, in the same turn and on the same grant. The route refuses.',
    await outcomeOf(turn.send({ sessionId, payload: 'One more thing.' })),
    { code: 'route_lease_revoked' },
  );

  const next = await turn.send({ to: 'archivist', payload: 'The review is off.' });
  tell(
    "The turn goes on: planner's authority is untouched, and it writes to archivist.",
    { turn: (await turn.getTurn({ id: turnId })).status, status: next.status, grantId: next.grantId },
    { turn: 'open', grantId: grant.id },
  );
}

export function addDemo(program: Command, context: Context): void {
  program
    .command('demo')
    .description('Play the recall of a poisoned run, and a revocation in mid-turn, on a server of its own')
    .action(async () => {
      const bindings = { ADMIN_KEY: newSecret(), SIGNING_SECRET: newSecret() };
      const server = await serve(context.host, { port: 0, bindings });
      try {
        const admin = createClient({ url: server.url, credential: bindings.ADMIN_KEY });
        const owner = admin.as((await admin.createWorkspace({ name: 'demo' })).ownerKey);
        const tell = narrator(context.terminal);
        await playDrill(owner, tell);
        await playRevocation(owner, tell);
      } finally {
        await server.stop();
      }
    });
}

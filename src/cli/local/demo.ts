import type { Command } from 'commander';
import { createClient, LeaseholdError } from '../../client/index.ts';
import type { Context } from '../context.ts';
import { Failure } from '../failure.ts';
import type { Terminal } from '../terminal.ts';
import { serve } from './dev.ts';
import { newSecret } from './secrets.ts';

type Facts = Record<string, string | number | boolean | undefined>;

/** Prints each step with what the service answered, and stops at an answer that does not fit the story. */
function narrator(terminal: Terminal): (story: string, answer: Facts, expected: Facts) => void {
  let step = 0;
  return (story, answer, expected) => {
    const facts = Object.entries(answer).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
    terminal.show({ step: ++step, story, answer }, [`${step}. ${story}`, `   ${facts.join(', ')}`, '']);
    if (Object.entries(expected).some(([name, value]) => answer[name] !== value))
      throw new Failure('failed', `Step ${step} should have answered ${JSON.stringify(expected)}.`);
  };
}

async function outcomeOf(send: Promise<{ status: string }>): Promise<Facts> {
  try {
    return { status: (await send).status };
  } catch (thrown) {
    if (!(thrown instanceof LeaseholdError)) throw thrown;
    return { status: 'denied', code: thrown.code, kind: thrown.kind };
  }
}

async function play(url: string, adminKey: string, terminal: Terminal): Promise<void> {
  const { as, createWorkspace } = createClient({ url, credential: adminKey });
  const tell = narrator(terminal);

  const owner = as((await createWorkspace({ name: 'demo' })).ownerKey);
  const planner = as((await owner.createAgent({ id: 'planner' })).key);
  const reviewer = as((await owner.createAgent({ id: 'reviewer' })).key);
  await owner.createAgent({ id: 'archivist' });
  const grant = await owner.createGrant({
    subject: 'planner',
    capabilities: [{ resource: 'messages', actions: ['send'] }],
  });
  const { id: sessionId, status } = await owner.openSession({ from: 'planner', to: 'reviewer' });
  tell(
    'An owner lets planner send messages, and opens a session to reviewer, who has no device yet.',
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
    .description('Play a revocation in mid-turn, on a server of its own')
    .action(async () => {
      const bindings = { ADMIN_KEY: newSecret(), SIGNING_SECRET: newSecret() };
      const server = await serve(context.host, { port: 0, bindings });
      try {
        await play(server.url, bindings.ADMIN_KEY, context.terminal);
      } finally {
        await server.stop();
      }
    });
}

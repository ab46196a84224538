// What an agent does, for trying a workspace out and for scripts.
import type { Command } from 'commander';
import { Busy, createClient, type Input, type Message, type Receipt } from '../../client/index.ts';
import { parseJson } from '../../contract/json.ts';
import type { Context } from '../context.ts';
import { Failure, messageOf } from '../failure.ts';
import { readText } from '../text-file.ts';
import { number, wholeNumber } from '../values.ts';

interface SendOptions {
  session?: boolean;
  parse?: boolean;
  id?: string;
  purpose?: string;
  ttlSeconds?: number;
  waitSeconds?: number;
}

function parsePayload(text: string): unknown {
  try {
    return parseJson(text);
  } catch (thrown) {
    throw new Failure('usage', `The payload is not JSON: ${messageOf(thrown)}`);
  }
}

const accepted = ({ messageId, sessionId, parked, duplicate }: Receipt): string =>
  `${duplicate ? 'Already accepted' : 'Accepted'} as ${messageId} on ${sessionId}.${parked ? ' It is parked until the session is active.' : ''}`;

async function send(context: Context, to: string, given: string, options: SendOptions): Promise<void> {
  const { session, parse, purpose, waitSeconds, ...rest } = options;
  const { terminal } = context;
  const agent = createClient({ url: context.url, credential: context.key('agent'), purpose });
  const text = given === '-' ? await readText(context.host, given) : given;
  const message = {
    ...rest,
    ...(session ? { sessionId: to } : { to }),
    payload: parse ? parsePayload(text) : text,
  };
  if (waitSeconds === undefined) {
    const receipt = await agent.send(message);
    return terminal.show(receipt, [accepted(receipt)]);
  }
  const answer = await agent.request({ ...message, waitSeconds });
  terminal.show(answer, [answer.reply ? JSON.stringify(answer.reply.payload) : accepted(answer)]);
  if (!answer.reply)
    throw new Failure('incomplete', `No reply came. The delivery is ${answer.state ?? 'unknown'}.`);
}

async function listen(
  context: Context,
  { count = Infinity, ...device }: Input<'registerDevice'> & { count?: number },
): Promise<void> {
  const { terminal } = context;
  let left = count;
  const print = (message: Message): void => {
    // What came in behind the last one goes back, for whoever listens next.
    if (left === 0) throw new Busy(0);
    terminal.show(message, [`${message.createdAt}  ${message.sender}  ${JSON.stringify(message.payload)}`]);
    if (--left === 0) void listener.stop();
  };
  const listener = context.client('agent').listen(print, {
    ...device,
    concurrency: 1,
    signal: context.host.stopSignal(),
    onError: (error) => terminal.note(`warning: ${messageOf(error)}`),
  });
  await listener.ready;
  if (!terminal.json) terminal.note('Listening. Ctrl-C stops it.');
  await listener.closed;
}

export function addMessages(program: Command, context: Context): void {
  program
    .command('send')
    .description('Send a message, with the key in LEASEHOLD_AGENT_KEY')
    .argument('<to>', 'the recipient')
    .argument('<payload>', 'text, or "-" to read it from standard input')
    .option('--parse', 'The payload is JSON, and is sent as that value.')
    .option('--session', '<to> is the id of a session.')
    .option('--id <text>', 'Within a session, a repeated id is the same message.')
    .option('--purpose <text>', 'The purpose of the turn that sends it.')
    .option('--ttl-seconds <number>', 'How long it may wait to be delivered.', number)
    .option('--wait-seconds <number>', 'Wait this long for a reply, and print it.', number)
    .action((to: string, payload: string, options: SendOptions) => send(context, to, payload, options));

  program
    .command('listen')
    .summary('Print the messages of the agent in LEASEHOLD_AGENT_KEY')
    .description(
      'Print the messages of the agent in LEASEHOLD_AGENT_KEY. Each one that is printed is acknowledged as done',
    )
    .option('--count <number>', 'Stop after this many.', wholeNumber(1))
    .option('--device <name>', 'The device to register as. The default is the key\'s own, or "default".')
    .option('--runtime <name>', 'Its runtime handle.')
    .option('--move', 'Move the agent here from another device, which ends its active sessions.')
    .action((options: Parameters<typeof listen>[1]) => listen(context, options));
}

import { Command, CommanderError } from 'commander';
import { LeaseholdError } from '../client/index.ts';
import { addApply } from './apply/apply.ts';
import { addApprovals } from './commands/approvals.ts';
import { addAudit } from './commands/audit.ts';
import { addConformance } from './commands/conformance.ts';
import { addConnect } from './commands/connect.ts';
import { addFiles } from './commands/files.ts';
import { addMessages } from './commands/messages.ts';
import { Context, DEFAULT_URL } from './context.ts';
import { EXIT, exitOf, Failure, messageOf, Verdict } from './failure.ts';
import { refusalLines } from './format.ts';
import { type Host, packageOf } from './host.ts';
import { addDemo } from './local/demo.ts';
import { addDev } from './local/dev.ts';
import { addInit } from './local/init.ts';
import { addSecrets } from './local/secrets.ts';
import { addOwnerCommands } from './owner/generate.ts';
import type { Terminal } from './terminal.ts';

const HEADINGS = {
  'Run it:': [addDev, addDemo, addInit, addSecrets, addConformance],
  'As an owner:': [addApply, addConnect, addOwnerCommands, addApprovals, addFiles, addAudit],
  'As an agent:': [addMessages],
};

export function createProgram(host: Host): { program: Command; context: Context } {
  const statuses = Object.values(EXIT).map(({ status, meaning }) => `  ${status}  ${meaning}`);
  const program = new Command('leasehold')
    .description('Run Leasehold, and decide what its agents may do.')
    .version(packageOf(host).version)
    .option('--url <url>', `the service (default: LEASEHOLD_URL, or ${DEFAULT_URL})`)
    .option('--key <key>', 'the credential (default: LEASEHOLD_KEY)')
    .option('--json', 'print JSON, one value a line')
    .addHelpText('after', ['', 'Exit status:', ...statuses].join('\n'))
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => host.stdout.write(text),
      writeErr: (text) => host.stderr.write(text),
      // `report` prints these, as it does every other error.
      outputError: () => undefined,
    })
    .exitOverride();
  const context = new Context(host, program);

  for (const [heading, adders] of Object.entries(HEADINGS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program, context);
  }
  return { program, context };
}

function asFailure(thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown;
  if (!(thrown instanceof CommanderError)) return new Failure('failed', messageOf(thrown));
  const message = thrown.message.replace(/^error: /, '').replace('\n', ' ');
  return new Failure('usage', message, { hint: 'Add --help to see what it takes.' });
}

function report(terminal: Terminal, thrown: unknown): number {
  if (thrown instanceof LeaseholdError) {
    const { code, kind, message, hint, retryable, details } = thrown;
    if (terminal.json)
      terminal.note(JSON.stringify({ error: { code, kind, message, hint, retryable, details } }));
    else terminal.note(...refusalLines(thrown));
    return EXIT[exitOf(thrown)].status;
  }
  const { exit, message, hint, problems } = asFailure(thrown);
  if (terminal.json) terminal.note(JSON.stringify({ error: { code: exit, message, hint, problems } }));
  else
    terminal.note(`error: ${message}`, ...problems.map((problem) => `  ${problem}`), ...(hint ? [hint] : []));
  return EXIT[exit].status;
}

/** Runs one command line, and answers with its exit status. */
export async function run(args: string[], host: Host): Promise<number> {
  const { program, context } = createProgram(host);
  try {
    await program.parseAsync(args, { from: 'user' });
    return EXIT.done.status;
  } catch (thrown) {
    if (thrown instanceof Verdict) return EXIT[thrown.exit].status;
    if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.done.status;
    // A group without its command has printed its help already.
    if (thrown instanceof CommanderError && thrown.code === 'commander.help') return EXIT.usage.status;
    return report(context.terminal, thrown);
  }
}

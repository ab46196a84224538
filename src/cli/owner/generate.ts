// Makes a command of each entry in the catalogue, from its operation in the contract.
import type { Command } from 'commander';
import * as z from 'zod';
import { hasCode } from '../../client/errors.ts';
import { type Client, LIMITS, type OperationName, type Page, type TakeBackName } from '../../client/index.ts';
import { type Operation, pathParameters, validate } from '../../contract/operation.ts';
import { OPERATIONS } from '../../contract/operations.ts';
import type { Context } from '../context.ts';
import { Failure, Verdict } from '../failure.ts';
import { details, table } from '../format.ts';
import { readText } from '../text-file.ts';
import { number, wholeNumber } from '../values.ts';
import { CATALOGUE, GROUPS } from './catalogue.ts';
import type { Entry } from './entry.ts';
import { argumentOf, fieldsOf, inputOf, optionsOf } from './fields.ts';

type Fields = Record<string, unknown>;
type Method<Answer> = (input: Fields) => Promise<Answer>;

const COMPLETE_WITHIN_SECONDS = 60;

const answersWith = ({ output }: Operation, field: string): boolean =>
  output instanceof z.ZodObject && field in output.shape;

/** The command that these words lead to, made if it is not there yet. */
export function commandAt(program: Command, words: string): Command {
  return words
    .split(' ')
    .reduce(
      (parent, word) => parent.commands.find((each) => each.name() === word) ?? parent.command(word),
      program,
    );
}

/** Joins pages, to the end of the list or to exactly `limit` items. */
export async function readList<Item>(
  list: Method<Page<Item>>,
  { limit = Infinity, ...query }: Fields & { limit?: number },
): Promise<Page<Item>> {
  const items: Item[] = [];
  for (let { after } = query; ;) {
    const page = await list({ ...query, after, limit: Math.min(limit - items.length, LIMITS.page.most) });
    items.push(...page.items);
    if (page.next === null || items.length >= limit) return { items, next: page.next };
    after = page.next;
  }
}

async function takeBack(
  context: Context,
  client: Client,
  name: TakeBackName,
  input: Fields,
  waitSeconds: number,
): Promise<object> {
  try {
    return await client.untilComplete(name, input as never, { waitSeconds });
  } catch (thrown) {
    if (!hasCode(thrown, 'unavailable') || thrown.details.answer === undefined) throw thrown;
    // People are told nothing of what has stopped until it has.
    context.terminal.show(thrown.details.answer, []);
    const { stoppedRunId } = thrown.details.answer as { stoppedRunId?: string };
    const again = stoppedRunId ? `"leasehold runs stop ${stoppedRunId}"` : 'the same command again';
    throw new Failure('incomplete', `It has begun, and was not complete after ${waitSeconds} s.`, {
      hint: `The service will finish it. Run ${again} to see it confirmed.`,
    });
  }
}

function clientFor(context: Context, { who }: Operation): Client {
  if (!who.includes('admin')) return context.client('owner');
  return who.includes('owner') ? context.client('owner', 'admin') : context.client('admin');
}

function addEntry(program: Command, context: Context, name: OperationName, entry: Entry): void {
  const operation: Operation = OPERATIONS[name];
  const { words, args = pathParameters(operation.path), omit = [], defaults = {} } = entry;
  const command = commandAt(program, words).description(entry.summary ?? operation.summary);
  const [isList, takesBack] = [answersWith(operation, 'next'), answersWith(operation, 'complete')];

  const fields = fieldsOf(operation.input).filter((field) => !omit.includes(field.within ?? field.name));
  for (const field of args.flatMap((arg) => fields.filter((each) => each.name === arg)))
    command.addArgument(
      argumentOf(entry.require?.includes(field.name) ? { ...field, isRequired: true } : field),
    );
  for (const field of fields) {
    if (args.includes(field.name) || (isList && field.name === 'limit')) continue;
    const usual = defaults[field.name];
    const described = usual === undefined ? field : { ...field, description: '' };
    for (const option of optionsOf(described))
      command.addOption(usual === undefined ? option : option.default(usual));
  }
  for (const [flag, help] of Object.entries(entry.flags ?? {})) command.option(flag, help);
  if (isList) {
    const help = `The most to list.${defaults.limit === undefined ? ' The default is all.' : ''}`;
    command.option('--limit <number>', help, wholeNumber(1), defaults.limit as number | undefined);
  }
  if (takesBack) {
    const help = 'How long to repeat it until it is complete.';
    command.option('--wait-seconds <number>', help, number, COMPLETE_WITHIN_SECONDS);
  }

  command.action(async () => {
    const values: Fields = { ...command.opts() };
    for (const [index, arg] of args.entries()) values[arg] = command.processedArgs[index];
    if (entry.piped && values[entry.piped] === '-') values[entry.piped] = await readText(context.host, '-');
    const input = inputOf(fields, values);
    // Checked here too, so that a slip is named even while the service is out of reach.
    const checked = validate(operation.input, isList ? { ...input, limit: undefined } : input);
    if (!checked.ok)
      throw new Failure('usage', checked.error.message, { hint: 'Add --help to see what it takes.' });

    const client = clientFor(context, operation);
    const method = client[name] as Method<Page<unknown>>;
    const answer = takesBack
      ? await takeBack(context, client, name as TakeBackName, input, Number(values.waitSeconds))
      : await (entry.run?.(client, input, values) ?? (isList ? readList(method, input) : method(input)));
    const { terminal } = context;
    const { warnings = [], ...rest } = answer as Page<Fields> & { warnings?: string[] };
    const lines = entry.columns ? table(rest.items, ...entry.columns) : entry.say?.(answer, input);
    terminal.show(answer, lines ?? details(rest));
    terminal.warn(warnings);
    if ('next' in answer && typeof answer.next === 'string' && !terminal.json)
      terminal.note(`There may be more: add --after ${answer.next}`);
    const exit = entry.exit?.(answer, input) ?? 'done';
    if (exit !== 'done') throw new Verdict(exit);
  });
}

export function addOwnerCommands(program: Command, context: Context): void {
  for (const [group, description] of Object.entries(GROUPS)) program.command(group).description(description);
  for (const [name, entry] of Object.entries(CATALOGUE))
    addEntry(program, context, name as OperationName, entry as Entry);

  commandAt(program, 'ceiling clear')
    .description('Remove the ceiling. That helps only new grants')
    .action(async () => {
      const answer = await context.client('owner').untilComplete('setCeiling', { capabilities: null });
      context.terminal.show(answer, ['No ceiling is set.']);
    });
}

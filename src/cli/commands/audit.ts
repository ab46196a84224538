import { open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import type { Command } from 'commander';
import * as z from 'zod';
import { type AuditEvent, type Input, verifyAudit } from '../../client/index.ts';
import { untilAborted } from '../../contract/aborting.ts';
import { AuditFilters } from '../../contract/audit.ts';
import type { Context } from '../context.ts';
import { Failure, messageOf, Verdict } from '../failure.ts';
import { count } from '../format.ts';
import { auditLine } from '../owner/answers.ts';
import { fieldsOf, optionsOf } from '../owner/fields.ts';
import { commandAt, readList } from '../owner/generate.ts';
import { readText, unreadable } from '../text-file.ts';
import { wholeNumber } from '../values.ts';
import { writeBytes } from './output.ts';
import { keepPolling } from './polling.ts';

const KEYS_WITHIN_MS = 30_000;

async function tail(
  context: Context,
  { lines, ...filters }: AuditFilters & { lines: number },
): Promise<void> {
  const { terminal } = context;
  const owner = context.client('owner');
  const signal = context.host.stopSignal();
  const print = (event: AuditEvent): void => terminal.show(event, [auditLine(event)]);

  // Events are numbered as they arrive, so reading on from a number misses none that was shipped late.
  let seq = (await owner.listAudit({ order: 'desc', limit: 1 })).items[0]?.seq ?? 0;
  const recent = { ...filters, order: 'desc', after: String(seq + 1), limit: lines };
  if (lines > 0) (await readList(owner.listAudit, recent)).items.reverse().forEach(print);

  await keepPolling(context, signal, async () => {
    for await (const event of owner.paginate('listAudit', { ...filters, after: String(seq) }, { signal })) {
      print(event);
      seq = event.seq;
    }
  });
}

const KeySet = z.object({ keys: z.array(z.looseObject({})) });

async function publicKeys(context: Context, file: string | undefined): Promise<z.output<typeof KeySet>> {
  const source = file ?? `${context.url}/.well-known/jwks.json`;
  const text = file === undefined ? undefined : await readText(context.host, file);
  try {
    const signal = AbortSignal.timeout(KEYS_WITHIN_MS);
    return KeySet.parse(
      text === undefined
        ? await untilAborted((await fetch(source, { signal })).json(), signal)
        : JSON.parse(text),
    );
  } catch {
    throw new Failure(
      file === undefined ? 'later' : 'usage',
      `No public keys could be read from ${source}.`,
      {
        hint: "Give --jwks a saved copy of the deployment's /.well-known/jwks.json, or --url the deployment.",
      },
    );
  }
}

async function verify(
  context: Context,
  file: string,
  { jwks, ...expected }: { jwks?: string; workspaceId?: string; earlier?: string },
): Promise<void> {
  const { host, terminal } = context;
  const keys = await publicKeys(context, jwks);
  const handle =
    file === '-'
      ? undefined
      : await open(resolve(host.cwd, file)).catch((thrown: unknown) => {
          throw unreadable(file, thrown);
        });
  const verdict = await verifyAudit(handle?.createReadStream() ?? host.stdin, keys, expected)
    .catch((thrown: unknown) => {
      throw thrown instanceof TypeError ? new Failure('usage', messageOf(thrown)) : unreadable(file, thrown);
    })
    .finally(() => handle?.close());
  if (!verdict.ok) {
    terminal.show(verdict, [`Not verified. ${file}:${verdict.line}: ${verdict.problem}`]);
    throw new Verdict('failed');
  }
  terminal.show(verdict, [
    `Verified ${count(verdict.events, 'event')} of ${verdict.workspaceId}, after ${verdict.after} through ${verdict.through}.`,
    'Keep its checkpoint, to give as --earlier next time:',
    `  ${verdict.checkpoint}`,
  ]);
}

export function addAudit(program: Command, context: Context): void {
  const tailing = commandAt(program, 'audit tail')
    .description('Print the newest events, and then each as it arrives')
    .option('-n, --lines <number>', 'How many earlier events to start with.', wholeNumber(0), 20)
    .action((options: Parameters<typeof tail>[1]) => tail(context, options));
  for (const option of fieldsOf(AuditFilters).flatMap(optionsOf)) tailing.addOption(option);

  commandAt(program, 'audit export')
    .description('Export the log as NDJSON, between signed checkpoints')
    .option('-o, --output <file>', 'The default is standard output.')
    .option('--after <seq>', 'Start after this event.', wholeNumber(0))
    .option('--through <seq>', 'End with this event.', wholeNumber(0))
    .action(async ({ output, ...range }: Input<'exportAudit'> & { output?: string }) => {
      const stream = await context.client('owner').exportAudit(range);
      await writeBytes(context.host, Readable.fromWeb(stream), output);
    });

  commandAt(program, 'audit verify')
    .description('Check that an export is whole and unaltered. It needs no key')
    .argument('<file>', 'the export, or "-" for standard input')
    .option('--jwks <file>', 'The public keys, to verify offline. The default is to ask the service.')
    .option('--workspace-id <id>', 'The workspace that it must be of.')
    .option(
      '--earlier <checkpoint>',
      'A checkpoint from an earlier export, which this one must pass through.',
    )
    .action((file: string, options: Parameters<typeof verify>[2]) => verify(context, file, options));
}

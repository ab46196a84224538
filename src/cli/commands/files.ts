import { Readable } from 'node:stream';
import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { count } from '../format.ts';
import { commandAt } from '../owner/generate.ts';
import { readBytes } from '../text-file.ts';
import { writeBytes } from './output.ts';
import { push, type PushOptions } from './push.ts';

export function addFiles(program: Command, context: Context): void {
  commandAt(program, 'files get')
    .description('Read a file, exactly as it was stored')
    .argument('<path>')
    .option('-o, --output <file>', 'The default is standard output.')
    .action(async (path: string, { output }: { output?: string }) => {
      const { host, terminal } = context;
      const { content, ...file } = await context.client('owner').getFile({ path });
      const bytes = Buffer.from(content);
      if (terminal.json && output === undefined)
        return terminal.show({ ...file, base64: bytes.toString('base64') }, []);
      await writeBytes(host, Readable.from([bytes]), output);
      if (output !== undefined) terminal.show(file, [`Wrote ${count(file.size, 'byte')} to ${output}.`]);
    });

  commandAt(program, 'files put')
    .description('Store a file, and index it if it is text')
    .argument('<path>', 'where to store it')
    .argument('<file>', 'the file here, or "-" for standard input')
    .option('--if-match <sha256>', 'Only if the stored file has this hash.')
    .option('--if-none-match <sha256>', 'With "*", only if there is no such file yet.')
    .action(async (path: string, source: string, conditions: { ifMatch?: string; ifNoneMatch?: string }) => {
      const owner = context.client('owner');
      const file = await owner.putFile({
        path,
        content: await readBytes(context.host, source),
        ...conditions,
      });
      context.terminal.warn(file.warnings ?? []);
      context.terminal.show(file, [
        `Stored ${count(file.size, 'byte')} at ${file.path}.${file.indexed ? '' : ' It is not text, so no search finds it.'}`,
      ]);
    });

  commandAt(program, 'files push')
    .description('Store every file of a folder, skipping those that are unchanged. It deletes nothing')
    .argument('<folder>')
    .option('--to <path>', 'Where to store them. The default is the root.')
    .option('--hidden', 'Include names that start with a dot, such as .env and .git.')
    .option('--dry-run', 'Say what would be stored, and store nothing.')
    .action((folder: string, options: PushOptions) => push(context, folder, options));
}

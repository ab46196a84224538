import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Host } from '../host.ts';
import { escapeText } from '../terminal.ts';

/** Writes bytes exactly, to a file or a pipe. Only a terminal gets them escaped. */
export async function writeBytes(host: Host, bytes: Readable, file?: string): Promise<void> {
  if (file !== undefined) return replaceFile(resolve(host.cwd, file), bytes);
  const source = host.stdout.isTTY ? Readable.from(escapedLines(bytes)) : bytes;
  await pipeline(source, host.stdout, { end: false });
}

/** A transfer that breaks off leaves the file as it was. */
async function replaceFile(path: string, bytes: Readable): Promise<void> {
  const draft = `${path}.${process.pid}.part`;
  try {
    await pipeline(bytes, createWriteStream(draft));
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

async function* escapedLines(input: Readable): AsyncGenerator<string> {
  for await (const line of createInterface({ input, crlfDelay: Infinity }))
    yield `${line.split('\t').map(escapeText).join('\t')}\n`;
}

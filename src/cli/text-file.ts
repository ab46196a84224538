import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { decodeText, unreadableLine } from '../search/text.ts';
import { codeOf, Failure, messageOf } from './failure.ts';
import type { Host } from './host.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  EISDIR: 'it is a folder',
  ENOTDIR: 'it is not a folder',
  EACCES: 'permission is denied',
};

export const unreadable = (path: string, thrown: unknown): Failure =>
  new Failure('usage', `Cannot read ${path}: ${CAUSES[String(codeOf(thrown))] ?? messageOf(thrown)}.`);

/** The bytes of a file, or for "-" of standard input. */
export async function readBytes(host: Host, path: string): Promise<Buffer> {
  try {
    return await (path === '-' ? buffer(host.stdin) : readFile(resolve(host.cwd, path)));
  } catch (thrown) {
    throw unreadable(path, thrown);
  }
}

/** UTF-8, or what a byte-order mark declares. Anything else is refused, since a guess could misread a path. */
export async function readText(host: Host, path: string): Promise<string> {
  const text = decodeText(await readBytes(host, path));
  const line = unreadableLine(text);
  if (line === 0) return text;
  throw new Failure('usage', `${path}:${line}: this is not UTF-8 text.`, { hint: 'Save the file as UTF-8.' });
}

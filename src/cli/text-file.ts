import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { decode } from '../text/decode.ts';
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
  const text = decode(await readBytes(host, path));
  const flaw = text.search(/[\0\uFFFD]/);
  if (flaw === -1) return text;
  const line = text.slice(0, flaw).split('\n').length;
  throw new Failure('usage', `${path}:${line}: this is not UTF-8 text.`, { hint: 'Save the file as UTF-8.' });
}

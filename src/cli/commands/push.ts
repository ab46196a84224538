import { createHash } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { SingleBar } from 'cli-progress';
import { hasCode } from '../../client/errors.ts';
import { type Client, LeaseholdError, LIMITS } from '../../client/index.ts';
import { Path, PathOrRoot } from '../../contract/fields.ts';
import { all } from '../apply/step.ts';
import type { Context } from '../context.ts';
import { Failure, messageOf } from '../failure.ts';
import { count } from '../format.ts';
import { unreadable } from '../text-file.ts';

export interface PushOptions {
  to?: string;
  hidden?: boolean;
  dryRun?: boolean;
}

interface Report {
  stored: string[];
  unchanged: number;
  /** Stored, but not text. */
  unindexed: string[];
  skipped: { path: string; why: string }[];
  failed: { path: string; why: string }[];
}

const AT_ONCE = 4;
/** Beside dot files, what Windows, macOS and Office leave in a folder. */
const HIDDEN = /^(\.|~\$|(Thumbs\.db|desktop\.ini|__MACOSX)$)/i;

/** Links are not followed: one could lead to files that nobody meant to share. */
async function* walk(root: string, under: string, hidden: boolean, report: Report): AsyncGenerator<string> {
  const entries = await readdir(join(root, under), { withFileTypes: true }).catch((thrown: unknown) => {
    throw unreadable(join(root, under), thrown);
  });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = under === '' ? entry.name : `${under}/${entry.name}`;
    if (!hidden && HIDDEN.test(entry.name)) report.skipped.push({ path, why: 'hidden' });
    else if (entry.isDirectory()) yield* walk(root, path, hidden, report);
    else if (entry.isFile()) yield path;
    else report.skipped.push({ path, why: entry.isSymbolicLink() ? 'a link' : 'not a file' });
  }
}

/** The local file for each path that will be stored. */
async function localFiles(
  root: string,
  to: string,
  hidden: boolean,
  report: Report,
): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for await (const local of walk(root, '', hidden, report)) {
    const { data: path, error } = Path.safeParse(`${to}/${local}`);
    if (path === undefined)
      report.failed.push({ path: local, why: `its path ${error.issues[0]?.message ?? ''}` });
    else if (files.has(path))
      report.failed.push({ path: local, why: 'another file has the same name in Unicode NFC' });
    else files.set(path, local);
  }
  return files;
}

async function storedHashes(owner: Client, under: string): Promise<Map<string, string>> {
  const files = await all(
    owner.paginate('listFiles', { under: under || undefined, limit: LIMITS.page.most }),
  );
  return new Map(files.map(({ path, sha256 }) => [path, sha256]));
}

async function contentOf(file: string): Promise<Buffer> {
  const { size } = await stat(file);
  if (size > LIMITS.fileBytes) throw new Error(`it is ${size} bytes, and the most is ${LIMITS.fileBytes}`);
  return readFile(file);
}

function summary({ stored, unchanged, unindexed, skipped }: Report, dryRun: boolean): string[] {
  return [
    ...(dryRun ? stored.map((path) => `would store ${path}`) : []),
    ...skipped.map(({ path, why }) => `skipped ${path}: ${why}`),
    ...unindexed.map((path) => `stored ${path}: it is not text, so no search finds it`),
    `${count(stored.length, 'file')} ${dryRun ? 'to store' : 'stored'}, ${unchanged} unchanged.`,
  ];
}

export async function push(context: Context, folder: string, options: PushOptions): Promise<void> {
  const { host, terminal } = context;
  const { hidden = false, dryRun = false } = options;
  const { data: to, error } = PathOrRoot.safeParse(options.to ?? '');
  if (to === undefined) throw new Failure('usage', `--to ${error.issues[0]?.message ?? ''}.`);
  const owner = context.client('owner');
  const root = resolve(host.cwd, folder);
  const report: Report = { stored: [], unchanged: 0, unindexed: [], skipped: [], failed: [] };
  const files = await localFiles(root, to, hidden, report);
  const hashes = await storedHashes(owner, to);

  async function store(path: string, local: string): Promise<void> {
    const content = await contentOf(join(root, local));
    if (createHash('sha256').update(content).digest('hex') === hashes.get(path))
      return void report.unchanged++;
    const { indexed = true, warnings = [] } = dryRun ? {} : await owner.putFile({ path, content });
    if (!indexed) report.unindexed.push(path);
    context.terminal.warn(warnings.map((warning) => `${path}: ${warning}`));
    report.stored.push(path);
  }

  // It draws only on a terminal.
  const bar = new SingleBar({
    stream: host.stderr,
    format: '{bar} {value}/{total} files',
    clearOnComplete: true,
    linewrap: true,
  });
  const queue = files.entries();
  let fatal: LeaseholdError | undefined;
  async function work(): Promise<void> {
    for (const [path, local] of queue) {
      if (fatal) return;
      await store(path, local).catch((thrown: unknown) => {
        const isOfThisFile = hasCode(thrown, 'invalid_request', 'too_large', 'conflict');
        if (thrown instanceof LeaseholdError && !isOfThisFile) fatal ??= thrown;
        else report.failed.push({ path: local, why: messageOf(thrown) });
      });
      bar.increment();
    }
  }
  bar.start(files.size, 0);
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  bar.stop();

  for (const paths of [report.stored, report.unindexed]) paths.sort();
  terminal.show({ dryRun, ...report }, summary(report, dryRun));
  if (fatal) throw fatal;
  if (report.failed.length > 0)
    throw new Failure('usage', `${count(report.failed.length, 'file')} could not be stored.`, {
      problems: report.failed.map(({ path, why }) => `${path}: ${why}`).sort(),
    });
}

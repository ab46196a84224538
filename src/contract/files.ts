import * as z from 'zod';
import { Complete, Id, line, Path, PathOrRoot, Time } from './fields.ts';
import { TOO_LARGE } from './json.ts';
import { LIMITS } from './limits.ts';
import { CREATES_OR_FINDS, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OWNERS } from './roles.ts';

/** The only type that a file is served as, so that no browser runs one. */
export const FILE_MEDIA = 'application/octet-stream';

export const filesResource = (path: string): string => (path === '' ? 'files' : `files/${path}`);

export const StoredFile = model('File', {
  path: z.string(),
  size: z.int().describe('In bytes.'),
  sha256: z.string().describe('In hex. In double quotes, it is the ETag.'),
  updatedAt: Time,
});
export type StoredFile = z.output<typeof StoredFile>;

export const etagOf = ({ sha256 }: Pick<StoredFile, 'sha256'>): string => `"${sha256}"`;

/** Whether a list of ETags names this version of a file. Quotes are optional, and a weak ETag names none. */
export const namesVersion = (tags: string, file: Pick<StoredFile, 'sha256'> | undefined): boolean =>
  file !== undefined &&
  tags.split(',').some((tag) => ['*', file.sha256].includes(tag.trim().replaceAll('"', '')));

/** `If-None-Match` takes a weak ETag as well. */
export const namesVersionWeakly: typeof namesVersion = (tags, file) =>
  namesVersion(tags.replaceAll('W/', ''), file);

const Bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array, 'must be bytes');

const Content = z
  .union([Bytes, z.string()], 'must be bytes or text')
  .transform((content): Uint8Array =>
    typeof content === 'string' ? new TextEncoder().encode(content) : content,
  )
  .refine((bytes) => bytes.length <= LIMITS.fileBytes, {
    error: `is larger than ${LIMITS.fileBytes} bytes`,
    params: TOO_LARGE,
  });

const Tags = line(LIMITS.noteChars).optional();
const ifMatch = Tags.describe('Or the If-Match header. `conflict` unless the file has this ETag.');
const ifNoneMatch = Tags.describe('Or the If-None-Match header. With "*", `conflict` if the file exists.');

const Hit = z.object({
  path: z.string(),
  snippet: z.string().describe('Plain text from around a match.'),
  score: z.number().describe('BM25, from the statistics of the searched roots alone. Higher is better.'),
});
export type Hit = z.output<typeof Hit>;

export const fileOperations = {
  putFile: route('PUT', '/v1/files/{path}', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'file.write',
    summary: 'Store a file, and index it if it is text',
    input: z.strictObject({ path: Path, content: Content, ifMatch, ifNoneMatch }),
    output: StoredFile.extend({
      created: z.boolean(),
      indexed: z.boolean().describe('False for a binary file, which no search finds.'),
      warnings: z.array(z.string()).optional().describe('If some of its words cannot be read.'),
    }),
    media: { request: FILE_MEDIA },
    ...CREATES_OR_FINDS,
  }),
  getFile: route('GET', '/v1/files/{path}', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'file.read',
    summary: 'Read a file, exactly as it was stored',
    input: z.strictObject({ path: Path, ifMatch }),
    output: StoredFile.extend({ content: Bytes }),
    media: { response: FILE_MEDIA },
  }),
  deleteFile: route('DELETE', '/v1/files/{path}', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'file.delete',
    summary: 'Delete one file, leaving alone the turns that read it',
    input: z.strictObject({ path: Path, ifMatch }),
    output: StoredFile,
    // JSON both ways, but its path holds slashes and its condition is a header.
    media: {},
  }),
  listFiles: route('GET', '/v1/files', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'file.list',
    summary: 'List files by path',
    input: PageQuery.extend({
      under: PathOrRoot.optional().describe('The default is all that the caller may list.'),
      after: Path.optional().describe('The `next` of the page before.'),
    }),
    output: pageOf(StoredFile),
  }),
  search: route('POST', '/v1/search', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'file.search',
    summary: 'Search the text of files',
    input: z.strictObject({
      query: z
        .string()
        .min(1)
        .max(LIMITS.queryChars)
        .describe('Plain words, all required, and "quoted phrases".'),
      roots: z
        .array(PathOrRoot)
        .min(1)
        .max(LIMITS.searchRoots)
        .optional()
        .describe('The default is all that the caller may search.'),
      limit: z.int().min(1).max(LIMITS.searchHits.most).default(LIMITS.searchHits.default),
    }),
    output: z.object({
      roots: z.array(z.string()).describe('What was searched. The empty path is the whole tree.'),
      items: z.array(Hit),
    }),
  }),
  forget: route('POST', '/v1/forget', {
    who: ['owner'],
    roles: OWNERS,
    rolesWith: { dryRun: EVERY_ROLE },
    event: 'file.forget',
    summary: 'Erase a file or a folder, and stop every run that descends from a turn that read it',
    input: z.strictObject({
      path: Path,
      dryRun: z.boolean().default(false).describe('Answers the same, and changes nothing.'),
      recall: z
        .boolean()
        .default(false)
        .describe("Also stops each reader's run, and erases what that stored from its read onward."),
      requestId: Id.optional().describe(
        'A repeat with the same one keeps the count for 10 minutes, even once it is complete.',
      ),
    }),
    output: z.object({
      erased: z.int().describe('How many files. Repeats keep the count until one is complete.'),
      readers: z
        .array(z.object({ agent: z.string(), turnId: z.string(), traceId: z.string().nullable() }))
        .describe('Who read there in the last 30 days. For a bare key, its latest request.'),
      readerCount: z.int().describe('More than are listed, if there are very many.'),
      runs: z.array(z.string()).describe("The readers' runs. Only `recall` stops them."),
      wrote: z
        .array(z.string())
        .describe('Files that those runs wrote after reading there. They are left for the owner to judge.'),
      unfollowed: z
        .array(z.string())
        .describe('Agents that read there with a bare key, whose later requests cannot be told apart.'),
      partial: z.boolean().describe('True if some history was dropped early, or a list here was cut short.'),
      complete: Complete,
    }),
    ...TAKES_BACK,
  }),
};

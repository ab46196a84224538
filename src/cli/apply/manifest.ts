// Reads the file that `apply` takes. Its entries have the fields of the API's own requests.
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { Capabilities, Constraints } from '../../contract/capabilities.ts';
import { Label, Name, Time } from '../../contract/fields.ts';
import { OPERATIONS } from '../../contract/operations.ts';
import { Role } from '../../contract/roles.ts';
import { warningsAbout } from '../../contract/warnings.ts';
import { Failure, messageOf } from '../failure.ts';
import { CAPABILITY_FORM, readCapability } from '../values.ts';
import { misreadings } from './misread.ts';
import { keepLongIntegers, plainText, plainValue, strayText } from './spellings.ts';

const shortForms = (list: unknown, context: z.RefinementCtx): unknown =>
  !Array.isArray(list)
    ? list
    : list.map((each: unknown, index) => {
        const read = typeof each === 'string' ? readCapability(each) : each;
        if (read === undefined)
          context.addIssue({ code: 'custom', path: [index], message: `must be ${CAPABILITY_FORM}` });
        return read;
      });

/** A heading whose last entry was deleted is an empty list. */
const section = <Entry extends z.ZodType>(entry: Entry): z.ZodOptional<z.ZodType<z.output<Entry>[]>> =>
  z.preprocess((list) => list ?? [], z.array(entry)).optional();

const Sections = z.strictObject({
  agents: section(
    OPERATIONS.createAgent.input
      .pick({ id: true, description: true, approval: true })
      .extend({ sharedRun: z.boolean().optional() }),
  ),
  // A role must be named here, so that a slip does not make an owner.
  keys: section(z.strictObject({ label: Label, role: Role, expiresAt: Time.optional() })),
  grants: section(
    z.strictObject({
      name: Label,
      subject: Name,
      capabilities: z.preprocess(shortForms, Capabilities),
      constraints: Constraints.default({}),
    }),
  ),
  sessions: section(z.strictObject({ from: Name, to: Name, expiresAt: Time.optional() })),
  upstreams: section(
    OPERATIONS.putUpstream.input.omit({ keepHeaders: true }).refine(({ url }) => URL.canParse(url), {
      path: ['url'],
      error: 'must be a URL',
    }),
  ),
  webhooks: section(OPERATIONS.createWebhook.input.extend({ name: Label })),
});
type Sections = z.output<typeof Sections>;
export type Entry<Section extends keyof Sections> = NonNullable<Sections[Section]>[number];

export type Place = PropertyKey[];

export interface Manifest extends Sections {
  /** The file and the line of a place in it. */
  where(place: Place): string;
  /** What is legal but can hardly be meant, each with its line. */
  warnings: string[];
}

export const grantKey = ({ subject, name }: { subject: string; name: string | null }): string =>
  `"${name ?? ''}" of ${subject}`;
export const pairKey = ({ from, to }: { from: string; to: string }): string => `${from} -> ${to}`;

export function refuseFile(problems: string[]): never {
  throw new Failure('usage', 'The file cannot be applied, and nothing was changed.', { problems });
}

/** Where a place starts, or if it is missing from the file, the nearest one around it. */
function offsetOf({ contents }: Document, place: Place): number {
  let node: unknown = contents;
  let offset = contents?.range?.[0] ?? 0;
  for (const step of place) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step)
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}

function problemsOf(issue: z.core.$ZodIssue): [Place, string][] {
  if (issue.code === 'unrecognized_keys')
    return issue.keys.map((key) => [[...issue.path, key], 'is not a known field']);
  if (issue.code !== 'invalid_type') return [[issue.path, issue.message]];
  if (issue.input === undefined || issue.input === null) return [[issue.path, 'needs a value']];
  const needsQuotes = issue.expected === 'string' && typeof issue.input !== 'object';
  return [[issue.path, needsQuotes ? 'must be text: put it in quotes' : issue.message]];
}

function repeats({
  agents = [],
  keys: ownerKeys = [],
  grants = [],
  sessions = [],
  upstreams = [],
  webhooks = [],
}: Sections): [Place, string][] {
  const keys = {
    agents: agents.map(({ id }) => id),
    keys: ownerKeys.map(({ label }) => label),
    grants: grants.map(grantKey),
    sessions: sessions.map(pairKey),
    upstreams: upstreams.map(({ name }) => name),
    webhooks: webhooks.map(({ name }) => name),
  };
  return Object.entries(keys).flatMap(([name, list]) =>
    list.flatMap((key, index): [Place, string][] =>
      list.indexOf(key) === index ? [] : [[[name, index], `${key} is listed twice`]],
    ),
  );
}

/** JSON is YAML too, so one parser reads both and gives the line of every fault. */
export function parseManifest(file: string, text: string): Manifest {
  const lineCounter = new LineCounter();
  const at = (offset: number): string => `${file}:${Math.max(1, lineCounter.linePos(offset).line)}`;
  const source = plainText(text);
  const all = parseAllDocuments(source, { lineCounter, merge: true, prettyErrors: false });
  const [fault] = all.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (fault) refuseFile([`${at(fault.pos[0])}: ${strayText(source.slice(fault.pos[0])) ?? fault.message}`]);

  const [document, second] = all.filter(
    ({ contents }) => isMap(contents) || isSeq(contents) || contents?.toJSON() != null,
  );
  if (!document) refuseFile([`${at(0)}: is empty. It should list agents, grants, sessions or upstreams`]);
  if (second) refuseFile([`${at(second.range[0])}: starts a second document. Keep everything in one`]);

  const where = (place: Place): string => at(offsetOf(document, place));
  keepLongIntegers(document);
  const misread = misreadings(document, source).map(([offset, warning]) => `${at(offset)}: ${warning}`);
  // What was misread is often the cause of a fault.
  const refuseAt = (problems: [Place, string][]): never =>
    refuseFile([
      ...problems.map(([place, problem]) =>
        [where(place), place.join('.'), problem].filter(Boolean).join(': '),
      ),
      ...misread,
    ]);

  let value: unknown;
  try {
    value = document.toJS({ reviver: plainValue });
  } catch (thrown) {
    refuseAt([[[], messageOf(thrown)]]);
  }
  const { data, error } = Sections.safeParse(value, { reportInput: true });
  if (error) return refuseAt(error.issues.flatMap(problemsOf));
  const repeated = repeats(data);
  if (repeated.length > 0) refuseAt(repeated);
  const doubts = (data.grants ?? []).flatMap((grant, index) =>
    warningsAbout(grant).map((warning) => `${where(['grants', index])}: ${warning}`),
  );
  return { ...data, where, warnings: [...misread, ...doubts] };
}

import * as z from 'zod';
import { line, PathOrRoot, seconds } from './fields.ts';
import { digitsOf, isDeeperThan } from './json.ts';
import { LIMITS } from './limits.ts';

/** An integer too long for a double. A caller may also write it bare, if its language can. */
const LongInteger = z.strictObject({ $integer: z.string().regex(/^-?\d{1,100}$/, 'must be an integer') });
export type LongInteger = z.output<typeof LongInteger>;

export const isLongInteger = (value: unknown): value is LongInteger =>
  typeof value === 'object' && value !== null && '$integer' in value;

function storable(value: unknown): unknown {
  const $integer = digitsOf(value);
  return $integer === undefined ? value : { $integer };
}

const holdsLongInteger = (value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (digitsOf(value) !== undefined || Object.values(value).some(holdsLongInteger));

const NOT_A_NUMBER = 'must be a number';
const Bound = z.preprocess(storable, z.union([z.number(), LongInteger], NOT_A_NUMBER));

const Choice = z.preprocess(
  storable,
  z.unknown().superRefine((value, context) => {
    if (isDeeperThan(value, LIMITS.ruleDepth))
      context.addIssue(`is nested more than ${LIMITS.ruleDepth} deep`);
    else if (holdsLongInteger(value)) context.addIssue('may have a long integer only as its whole value');
    else if (isLongInteger(value) && !LongInteger.safeParse(value).success)
      context.addIssue('must be {"$integer": "<digits>"}');
  }),
);

/** What some reader of a path could take for a way out of its folder. */
export const LEAVES_A_FOLDER = /[\\\p{Cc}]|%(?:2e|2f|25|5c)|(?:^|\/)\.\.(?:$|[/\s;?#])/iu;

const Folder = line(LIMITS.pathBytes)
  .refine((path) => !LEAVES_A_FOLDER.test(path), 'must not hold "..", a backslash or an encoded dot or slash')
  .refine((path) => !path.includes('*'), 'has no wildcards: it covers all that lies below it');

const DOMAIN = String.raw`[a-z0-9_-]+(?:\.[a-z0-9_-]+)*`;
/** Both forms that a URL's host can take, without the many spellings that parsers disagree on. */
export const HOST = String.raw`(${DOMAIN}|\[[0-9a-f:.]+\])(?::(\d{1,5}))?`;

const name = (form: string, problem: string): z.ZodString =>
  z
    .string()
    .max(260)
    .regex(new RegExp(`^${form}$`, 'i'), problem)
    .toLowerCase();
const Host = name(
  String.raw`(?:\*\.)?${HOST}`,
  'must be a host in ASCII, such as example.com, *.example.com or example.com:8443, with no scheme or path',
);
const Domain = name(DOMAIN, 'must be a domain in ASCII, such as example.com, with no "@" or "*"');

const ArgumentPath = line(LIMITS.pathBytes)
  .refine((path) => !path.startsWith('/'), 'must not start with "/"')
  .refine((path) => !/~(?![01])/.test(path), 'must write "~" as "~0", and a "/" within a key as "~1"')
  .refine((path) => path.split('/').length <= LIMITS.ruleDepth, `may have ${LIMITS.ruleDepth} keys at most`);

export const keysOf = (argument: string): string[] =>
  /[/~]/.test(argument)
    ? argument.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    : [argument];

const Tools = PathOrRoot.overwrite((path) =>
  path.replace(/^tools\/[^/]*/, (top) => top.toLowerCase()),
).refine((path) => /^tools(\/|$)/.test(path), 'must be tools, tools/UPSTREAM or tools/UPSTREAM/TOOL');

const some = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> =>
  z.array(item).min(1).max(LIMITS.ruleChoices);

const Tests = z
  .strictObject({
    oneOf: some(Choice).describe('It equals one of these JSON values.'),
    min: Bound,
    max: Bound,
    maxLength: z.int().min(0).describe('Of a string, in characters, or of an array.'),
    under: some(Folder).describe('It is a path at or below one of these.'),
    hosts: some(Host).describe('It is an http or https URL on one of these.'),
    domains: some(Domain).describe('It is one e-mail address at one of these.'),
  })
  .partial();
export type Tests = z.output<typeof Tests>;
export const TEST_NAMES = Tests.keyof().options;

export const valueOf = (bound: number | LongInteger): number | bigint =>
  typeof bound === 'number' ? bound : BigInt(bound.$integer);

export const Rule = z
  .strictObject({
    on: Tools.optional().describe('The tools that it applies to. The default is all that the grant covers.'),
    argument: ArgumentPath.optional().describe('Keys joined by "/". "*" is every item of an array.'),
    ...Tests.shape,
    readOnly: z
      .literal(true)
      .optional()
      .describe('The tool says that it only reads, and its upstream is pinned or trusted.'),
    optional: z.boolean().optional().describe('The argument may be left out.'),
    otherwise: z.enum(['deny', 'ask', 'log']).default('deny').describe('What a call that fails it gets.'),
    waitSeconds: seconds(LIMITS.approvalSeconds.held, 0)
      .optional()
      .describe('How long a call is held for a decision.'),
  })
  .superRefine((rule, context) => {
    if (context.issues.length > 0) return;
    const reject = (field: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [field], message });
    const { argument, min, max } = rule;
    const test = TEST_NAMES.find((each) => each in rule);
    if (argument === undefined && (test ?? rule.optional))
      reject('argument', `is required with ${test ?? 'optional'}`);
    if (argument !== undefined && rule.readOnly)
      reject('readOnly', 'is about the tool, so it takes no argument');
    else if (argument !== undefined && !test) reject('argument', `needs a test: ${TEST_NAMES.join(', ')}`);
    if (min !== undefined && max !== undefined && valueOf(min) > valueOf(max))
      reject('min', 'must not be above max');
    if (rule.waitSeconds && rule.otherwise !== 'ask')
      reject('waitSeconds', 'is only for a rule with "otherwise": "ask"');
  })
  .meta({ id: 'Rule' });
export type Rule = z.output<typeof Rule>;

export const Quota = z
  .strictObject({
    uses: z.int().min(0).optional(),
    budget: z.int().min(0).optional(),
    seconds: z.int().min(1).max(LIMITS.quotaSeconds).describe('The length of the window.'),
  })
  .refine((quota) => (quota.uses ?? quota.budget) !== undefined, 'needs uses, budget or both')
  .meta({ id: 'Quota' });
export type Quota = z.output<typeof Quota>;

/** How one rule of a chain judged one call. */
export const RuleVerdict = z.object({
  grantId: z.string().describe('The link that has the rule.'),
  index: z.int().describe("The rule's place among that link's, from 0."),
  rule: Rule,
  verdict: z.enum(['pass', 'deny', 'ask', 'log']),
  offending: z
    .string()
    .nullable()
    .describe('The path of the first value that failed, with its array indexes.'),
});
export type RuleVerdict = z.output<typeof RuleVerdict>;

const CHOICES_NAMED = 20;

const shown = (value: unknown): string => (isLongInteger(value) ? value.$integer : JSON.stringify(value));

function listed(values: unknown[]): string {
  const more = values.length > CHOICES_NAMED ? ` and ${values.length - CHOICES_NAMED} more` : '';
  return values.slice(0, CHOICES_NAMED).map(shown).join(', ') + more;
}

/** What would pass, in words that a model can correct itself by. */
export function whatPasses(rule: Rule): string {
  const { argument, oneOf, min, max, maxLength, under, hosts, domains } = rule;
  if (rule.readOnly) return 'the tool must be read-only, and its upstream pinned or trusted';
  if (argument === undefined) return 'it applies to every call of this tool';
  const bounds = [
    min !== undefined && `at least ${shown(min)}`,
    max !== undefined && `at most ${shown(max)}`,
  ].filter(Boolean);
  const wanted = [
    oneOf && `one of ${listed(oneOf)}`,
    bounds.length > 0 && `a number, ${bounds.join(' and ')}`,
    maxLength !== undefined && `a string or an array no longer than ${maxLength}`,
    under && `a path without ".." at or below ${listed(under)}`,
    hosts && `an http or https URL on ${listed(hosts)}`,
    domains && `one e-mail address at ${listed(domains)}`,
  ];
  return `${JSON.stringify(argument)} must be ${rule.optional ? 'left out, or ' : ''}${wanted.filter(Boolean).join(', and ')}`;
}

/** A whole rule in one line, for an owner. */
export function ruleText(rule: Rule): string {
  const { on = 'any tool', argument, readOnly, otherwise, waitSeconds } = rule;
  const held = waitSeconds ? `, holding the call up to ${waitSeconds} s` : '';
  return `${on}: ${(argument ?? readOnly) ? `${whatPasses(rule)}, or else` : 'always'} ${otherwise}${held}`;
}

export function quotaText({ uses, budget, seconds }: Quota): string {
  const amounts = [
    uses !== undefined && `${uses} use${uses === 1 ? '' : 's'}`,
    budget !== undefined && `${budget} of budget`,
  ];
  return `${amounts.filter(Boolean).join(' and ')} in ${seconds} s`;
}

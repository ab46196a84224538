// The commands for upstreams that do more than call one operation and list its answer.
import { hasCode } from '../../client/errors.ts';
import { type Input, LeaseholdError, type Offer, type Output } from '../../client/index.ts';
import { reveal, type Withheld, withheldOf } from '../../client/review.ts';
import { Failure } from '../failure.ts';
import { aligned, count, details, table } from '../format.ts';
import { toolArgument } from '../values.ts';
import type { Entry } from './entry.ts';

const BRIEF_CHARS = 80;

function brief(text: string | null): string | null {
  const characters = Array.from(reveal(text ?? '').replace(/\s+/g, ' '));
  return characters.slice(0, BRIEF_CHARS).join('') + (characters.length > BRIEF_CHARS ? '…' : '') || null;
}

function offerLines(name: string, { status, problem, items, skipped, instructions }: Offer): string[] {
  if (status !== 'ok') return [`${name} is ${status}. ${problem ?? ''}`];
  const rows = items.map((tool) => ({
    ...tool,
    tool: reveal(tool.name),
    description: brief(tool.description),
  }));
  return [
    `${name} offers ${count(items.length, 'tool')}.`,
    ...(rows.length > 0 ? table(rows, 'tool', 'state', 'description') : []),
    ...(instructions ? [`Instructions (${instructions.state}): ${brief(instructions.text) ?? ''}`] : []),
    ...(skipped.length > 0 ? ['Left out, since no client could use them:'] : []),
    ...aligned(skipped.map((tool) => [`  ${brief(tool.name) ?? '(no name)'}`, tool.reason])),
  ];
}

const titleOf = ({ tool }: Pick<Withheld, 'tool'>): string =>
  tool === undefined ? 'the instructions' : `the tool ${reveal(JSON.stringify(tool))}`;

/** A digest is printed only beside all that it covers, so nothing is accepted unseen. */
function reviewLines(name: string, offer: Offer): string[] {
  const withheld = withheldOf(offer);
  const command = (read: Withheld[]): string =>
    [
      `  leasehold upstreams accept ${name}`,
      ...read.map(({ tool, digest }) =>
        tool === undefined ? `--instructions ${digest}` : toolArgument(tool, digest),
      ),
    ].join(' ');
  return [
    ...withheld.flatMap((each) => [
      '',
      `Withheld as ${each.state}: ${titleOf(each)}`,
      ...each.differences.flatMap(({ field, was, now }) => [
        ...(was ? [`  - ${field}: ${was}`] : []),
        ...(now ? [`  + ${field}: ${now}`] : []),
      ]),
      'To accept it:',
      command([each]),
    ]),
    ...(withheld.length > 1 ? ['', `To accept all ${withheld.length}:`, command(withheld)] : []),
  ];
}

function reminder(name: string, offer: Offer): string[] {
  const { length } = withheldOf(offer);
  return length > 0 ? [`${length} withheld. To review: leasehold upstreams tools ${name}`] : [];
}

type Checked = Output<'putUpstream'> & { offer?: Offer; warnings?: string[] };

export const put: Entry<Input<'putUpstream'>, Checked> = {
  words: 'upstreams put',
  summary:
    'Register an MCP server or replace it, and then check it. Left out, OAuth, --pin, --check-arguments, --identify, --declare-roots and --timeout-seconds keep their values',
  args: ['name', 'url'],
  flags: {
    '--skip-check': 'Do not ask it for its tools afterwards.',
    '--no-oauth': 'Stop signing in to it, and revoke its tokens.',
  },
  async run(owner, input, { skipCheck, oauth }) {
    const { name } = input;
    if (oauth === false && input.oauth) throw new Failure('usage', 'Give either --grant or --no-oauth.');
    const before = await owner.getUpstream({ name }).catch((thrown: unknown) => {
      if (!hasCode(thrown, 'not_found')) throw thrown;
    });
    const answer: Checked = await owner.putUpstream(oauth === false ? { ...input, oauth: null } : input);
    const warnings: string[] = [];
    if (before?.headerNames.length && !input.headers && !input.keepHeaders)
      warnings.push(
        `It no longer has the headers ${before.headerNames.join(', ')}. Give --headers each time.`,
      );
    // It is registered by now, so whatever becomes of the check, the command has succeeded.
    try {
      if (!skipCheck) {
        answer.offer = await owner.listUpstreamTools({ name }, { retries: 0 });
        answer.failing = (await owner.getUpstream({ name }, { retries: 0 })).failing;
      }
    } catch (thrown) {
      if (!(thrown instanceof LeaseholdError)) throw thrown;
      warnings.push(`It is registered, but could not be checked. ${thrown.message}`);
    }
    return { ...answer, ...(warnings.length > 0 && { warnings }) };
  },
  say: ({ offer, warnings: _warnings, failing, ...upstream }, { name }) => [
    ...details({ ...upstream, failing: failing?.status }),
    ...(offer ? ['', ...offerLines(name, offer), ...reminder(name, offer)] : []),
    ...(upstream.oauth?.grant === 'authorization_code' && !upstream.oauth.signedInAt
      ? [`To sign in: leasehold upstreams authorize ${name}`]
      : []),
    ...(offer?.problem
      ? [`It is registered all the same. To check again: leasehold upstreams tools ${name}`]
      : []),
  ],
};

export const list = ({ items }: Output<'listUpstreams'>): string[] =>
  table(
    items.map((upstream) => ({ ...upstream, failing: upstream.failing?.status })),
    ...(['name', 'trust', 'cost', 'headerNames', 'url', 'pin', 'failing'] as const),
  );

export const show = ({ failing, ...upstream }: Output<'getUpstream'>): string[] =>
  details({
    ...upstream,
    failing: failing && `${failing.status} since ${failing.since}. ${failing.problem}`,
  });

export const link = ({ url, expiresAt }: Output<'authorizeUpstream'>): string[] => [
  `Open this in a browser before ${expiresAt}. It works once.`,
  url,
];

export const tools: Entry<Input<'listUpstreamTools'>, Offer> = {
  words: 'upstreams tools',
  say: (offer, { name }) => [...offerLines(name, offer), ...reviewLines(name, offer)],
  exit: ({ status }) => (status === 'ok' ? 'done' : 'failed'),
};

const named = ({ tools = [], instructions }: Input<'acceptUpstreamTools'>): string[] => [
  ...tools.map(({ name }) => titleOf({ tool: name })),
  ...(instructions ? [titleOf({})] : []),
];

export const accept: Entry<Input<'acceptUpstreamTools'>, Offer> = {
  words: 'upstreams accept',
  summary:
    "Accept a pinned server's changed or new tools, each by its digest. With none, show what is withheld",
  args: ['name', 'tools'],
  run: (owner, input) =>
    named(input).length > 0
      ? owner.acceptUpstreamTools(input)
      : owner.listUpstreamTools({ name: input.name }),
  say(offer, input) {
    const [{ name }, accepted] = [input, named(input)];
    if (accepted.length > 0)
      return [...accepted.map((title) => `Accepted ${title}.`), ...reminder(name, offer)];
    if (offer.status !== 'ok') return offerLines(name, offer);
    const review = reviewLines(name, offer);
    return review.length > 0
      ? ['Nothing is accepted without its digest.', ...review]
      : ['Nothing is withheld.'];
  },
  exit: (offer, input) =>
    named(input).length === 0 && (offer.status !== 'ok' || withheldOf(offer).length > 0) ? 'failed' : 'done',
};

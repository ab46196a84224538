// What a person is told of the answers that a list of fields would not explain.
import { noteOn } from '../../client/event-notes.ts';
import type { AuditEvent, Grant, Input, Output, Tally } from '../../client/index.ts';
import { ruleText } from '../../contract/rules.ts';
import { aligned, count, details, inline, refusalLines, table } from '../format.ts';

export const tally = ({ stopped, exposed, delivered }: Tally): string[] =>
  aligned([
    ['  stopped', stopped, 'never left, and never will'],
    ['  exposed', exposed, 'had left unfinished, and may have been acted on'],
    ['  delivered', delivered, 'had left and finished'],
  ]);

export const stoppedCalls = ({ calls }: { calls: number }): string[] =>
  calls > 0 ? [`Took back ${count(calls, 'call')} in flight, which had left and may have run.`] : [];

export const withdrawal = (
  { effectiveBy, calls }: { effectiveBy: string; calls: number },
  { closeTurns }: { closeTurns?: boolean },
): string[] => [
  closeTurns
    ? `Open turns that held it are closed. Effective by ${effectiveBy}.`
    : `Effective by ${effectiveBy}: until then, turns that are open may still use it.`,
  ...stoppedCalls({ calls }),
];

export const deletedUpstream = (
  { name, deleted, calls }: Output<'deleteUpstream'>,
  { cancel }: Input<'deleteUpstream'>,
): string[] => [
  deleted ? `Deleted ${name}.` : `There is no upstream ${name}.`,
  ...stoppedCalls({ calls }),
  ...(deleted && cancel ? ['It is being told to cancel its tasks and end its sessions.'] : []),
];

export const grantName = ({ id, name, subject }: Grant): string =>
  `${id} (${name === null ? '' : `"${name}" `}of ${subject})`;

export const newKey = (whose: string, { key, keyId }: { key: string; keyId: string }): string[] => [
  `Key ${keyId} for ${whose}, shown this once:`,
  `  ${key}`,
];

export const revokedSession = ({ session, alsoEnded, ...counts }: Output<'revokeSession'>): string[] => [
  `Session ${session.id}, from ${session.from} to ${session.to}, is ${session.status}. Its messages:`,
  ...tally(counts),
  ...alsoEnded.flatMap(({ id, from, to, tally: found }) => [
    `So is ${id}, which ${from} had opened to ${to}:`,
    ...tally(found),
  ]),
  `${session.from} cannot open another to ${session.to} until an owner opens or approves one.`,
];

export function madeWithKey(made: Output<'getKeyMade'>): string[] {
  const live = new Set(made.liveKeys);
  const lines = Object.entries({
    'Keys made with it, which still work': made.liveKeys,
    'Keys made with it, which are revoked or have expired': made.keys.filter((id) => !live.has(id)),
    'Grants issued under it, which still stand': made.grants,
    'Agents made under it, which still stand': made.agents,
    'Sessions opened under it, which still stand': made.sessions,
    'Upstreams registered under it, which still stand': made.upstreams,
    'Webhooks set under it, which still stand': made.webhooks,
  }).flatMap(([heading, ids]) => (ids.length > 0 ? `${heading}: ${ids.join(' ')}` : []));
  if (made.partial)
    return [...lines, 'This is partial, and there may be more. The audit log has all that a key did.'];
  return lines.length > 0 ? lines : ['Nothing that was made with it still stands.'];
}

export const revokedKey = (
  { key, calls, ...made }: Output<'revokeKey'>,
  { cascade }: Input<'revokeKey'>,
): string[] => [
  `Revoked ${key.id} of ${key.agent ?? 'an owner'}, with its turns, device tokens and sockets.`,
  ...stoppedCalls({ calls }),
  ...madeWithKey(made),
  ...(made.liveKeys.length > 0 && !cascade ? ['To revoke the keys made with it too, add --cascade.'] : []),
];

export const grantChain = ({ chain, effective, ...grant }: Output<'getGrant'>): string[] =>
  details({
    ...grant,
    chain: chain.map(({ id, subject, status }) => `${id} (${subject}, ${status})`).join(' > '),
    effective,
  });

/** A heading with one item a line, or nothing if there are none. */
export const listed = (heading: string, items: string[]): string[] =>
  items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [];

export const recalledMessage = ({ delivery, exposed }: Output<'recallMessage'>): string[] => [
  `Recalled ${delivery.messageId}.`,
  exposed > 0
    ? 'It had left, and may have been acted on. Its handler is told to stop, and it cannot be replied to.'
    : 'It never left, and never will.',
];

function fateOfRuns({ recall, dryRun }: Input<'forget'>): string {
  if (!recall) return 'Their runs, which only --recall stops:';
  return dryRun
    ? 'Would stop their runs, and erase what those stored from the read onward:'
    : 'Stopped their runs, and erased what those stored from the read onward:';
}

export function forgotten(answer: Output<'forget'>, input: Input<'forget'>): string[] {
  const { erased, readers, readerCount, runs, wrote, unfollowed, partial } = answer;
  return [
    `${input.dryRun ? 'Would erase' : 'Erased'} ${count(erased, 'file')} at ${input.path}, read by ${count(readerCount, 'turn')} on record.`,
    ...(readers.length > 0 ? table(readers, 'agent', 'turnId', 'traceId') : []),
    ...listed(fateOfRuns(input), runs),
    ...listed('Files that those runs wrote since, which are left for you to judge:', wrote),
    ...listed('Read with a bare key, so what they did next is neither known nor stopped:', unfollowed),
    ...(partial ? ['This is partial: some history was dropped early, or a list was cut short.'] : []),
  ];
}

export function explanation(
  answer: Output<'explain'>,
  { agent, action, resource }: Input<'explain'>,
): string[] {
  const { grantId, refusal, considered } = answer;
  const grants = considered.flatMap(({ rules = [], ...each }) => [
    [
      `  ${each.grantId}`,
      each.refusal ? inline(each.refusal.details.cause ?? each.refusal.message) : 'allows it',
    ],
    ...rules.map(({ verdict, rule }) => [`    ${verdict}`, ruleText(rule)]),
  ]);
  return [
    refusal
      ? `No: ${agent} may not ${action} ${resource}.`
      : `Yes: ${agent} may ${action} ${resource}, by ${inline(grantId)}.`,
    ...(refusal ? refusalLines(refusal) : []),
    ...(grants.length > 0 ? ['Grants that were issued for this:', ...aligned(grants)] : []),
  ];
}

/** Of fixed widths, so that lines which arrive one at a time still make columns. */
export function auditLine(event: AuditEvent): string {
  const { seq, at, type, outcome, agent, code, resource, sessionId, grantId } = event;
  const times = event.count > 1 && `x${event.count}`;
  const about = [code, resource, sessionId, grantId, times, noteOn(event)].filter(Boolean);
  return [String(seq).padStart(6), at, outcome.padEnd(7), type.padEnd(18), inline(agent).padEnd(12), ...about]
    .join('  ')
    .trimEnd();
}

export const stats = ({ total, outcomes, kinds, codes, buckets }: Output<'getStats'>): string[] =>
  details({ since: buckets[0]?.at, total, outcomes, 'refusals by kind': kinds, 'refusals by code': codes });

import { argumentLines } from '../../client/argument-lines.ts';
import type { Approval } from '../../client/index.ts';
import { ruleText } from '../../contract/rules.ts';
import { details } from '../format.ts';

export function approvalLines(approval: Approval): string[] {
  const { id, status, agent, resource, traceId, grantId, rule, expiresAt, decidedBy, reason } = approval;
  const decided = decidedBy !== null && { decidedBy, reason };
  const lines = argumentLines(approval)?.map(
    ({ depth, text, isOffending }) => `${isOffending ? '> ' : '  '}${'  '.repeat(depth)}${text}`,
  );
  return [
    ...details({
      id,
      status,
      agent,
      tool: resource,
      run: traceId,
      grantId,
      rule: ruleText(rule),
      expiresAt,
      ...decided,
    }),
    ...(lines?.length ? ['Arguments, with ">" at what made a rule ask:', ...lines] : []),
    ...(lines?.length === 0 ? ['It has no arguments.'] : []),
  ];
}

export const approvalList = ({ items }: { items: Approval[] }): string[] =>
  items.length === 0 ? ['None.'] : items.flatMap((approval) => ['', ...approvalLines(approval)]).slice(1);

export const approved = ({ status, agent, resource, expiresAt }: Approval): string[] => [
  status === 'used'
    ? `It was approved, and ${agent} has made the call.`
    : `Approved. ${agent} may make that call of ${resource} once, until ${expiresAt}.`,
];

export const denied = ({ agent, resource, expiresAt }: Approval): string[] => [
  `Denied. ${agent} cannot ask for that call of ${resource} again until ${expiresAt}.`,
];

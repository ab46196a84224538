import type { Capability } from '../contract/capabilities.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuseField } from '../contract/operation.ts';
import type { Rule } from '../contract/rules.ts';
import { aboutCapability } from '../contract/warnings.ts';
import { intersect } from './capabilities.ts';

/** The tools that a rule is aimed at. */
export const toolsOf = ({ on = 'tools' }: Rule): [Capability] => [
  { resource: on, actions: ['call'], scope: 'descendants' },
];

/** A rule that is aimed at nothing would let every call through in silence, so it is a fault. */
export function flawsInRules(
  added: Rule[] = [],
  capabilities: Capability[],
  all = added,
): { path: (string | number)[]; problem: string }[] {
  const path = ['constraints', 'rules'];
  if (all.length > LIMITS.rulesPerGrant)
    return [{ path, problem: `would be ${all.length}, and a grant may have ${LIMITS.rulesPerGrant}` }];
  return added.flatMap((rule, index) => {
    const tools = toolsOf(rule);
    const isReached = rule.on === undefined || intersect(capabilities, tools).length > 0;
    const problem =
      aboutCapability(tools[0]) ?? (isReached ? undefined : 'names no tool that the grant covers');
    return problem ? { path: [...path, index, 'on'], problem } : [];
  });
}

export function requireSoundRules(...given: Parameters<typeof flawsInRules>): void {
  const [flaw] = flawsInRules(...given);
  if (flaw) refuseField(flaw.path.join('.'), flaw.problem);
}

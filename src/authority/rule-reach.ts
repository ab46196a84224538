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

/** A rule that is aimed at nothing would let every call through in silence, so it is refused. */
export function requireSoundRules(added: Rule[] = [], capabilities: Capability[], all = added): void {
  if (all.length > LIMITS.rulesPerGrant)
    refuseField('constraints.rules', `would be ${all.length}, and a grant may have ${LIMITS.rulesPerGrant}`);
  for (const [index, rule] of added.entries()) {
    if (rule.on === undefined) continue;
    const tools = toolsOf(rule);
    const isReached = intersect(capabilities, tools).length > 0;
    const problem =
      aboutCapability(tools[0]) ?? (isReached ? undefined : 'names no tool that the grant covers');
    if (problem) refuseField(`constraints.rules.${index}.on`, problem);
  }
}

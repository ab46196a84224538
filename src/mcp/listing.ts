import { intersect } from '../authority/capabilities.ts';
import { ACTIONS } from '../contract/capabilities.ts';
import type { ToolList } from '../contract/mcp.ts';
import { OPERATIONS } from '../contract/operations.ts';
import type { JsonObject } from '../upstream/json.ts';
import { joinedName } from '../upstream/names.ts';
import { describeOwnTools, type OwnTool, ownTool } from './own-tools.ts';

const OWN = describeOwnTools();

function mayUse({ reach, receives }: ToolList, tool: OwnTool | undefined): boolean {
  if (tool && OPERATIONS[tool.operation].who[0] === 'device') return receives;
  const action = tool?.needs;
  if (!action) return true;
  const trees = Object.entries<readonly string[]>(ACTIONS).filter(([, actions]) => actions.includes(action));
  return (
    intersect(
      reach,
      trees.map(([resource]) => ({ resource, actions: [action], scope: 'descendants' })),
    ).length > 0
  );
}

/** Leasehold's own tools first, then each upstream's in order of name. */
export function toolsOf(list: ToolList, only: string | undefined, takesTasks: boolean): JsonObject[] {
  if (only !== undefined) return list.upstreams.flatMap(({ tools }) => tools);
  const proxied = list.upstreams.flatMap(({ name: upstream, hasTasks, tools }) =>
    tools.map(({ outputSchema, ...tool }) => ({
      ...tool,
      name: joinedName(upstream, tool.name),
      // Such a client would reject a handle for `tasks_get`, which does not fit the tool's own schema.
      ...(outputSchema !== undefined && (takesTasks || !hasTasks) && { outputSchema }),
    })),
  );
  return [...OWN.filter(({ name }) => mayUse(list, ownTool(name))), ...proxied];
}

import type { Tool } from '@modelcontextprotocol/server';
import { intersect } from '../authority/capabilities.ts';
import type { Lists, ToolLists } from '../contract/mcp.ts';
import { ALL_OPERATIONS, type Output } from '../contract/operations.ts';
import { META } from '../contract/tools.ts';
import { fitTool } from '../upstream/fit.ts';
import type { JsonObject } from '../upstream/json.ts';
import { joinedName } from '../upstream/names.ts';
import { hasTasks } from '../upstream/requests.ts';
import type { Client } from './client.ts';
import { describeOwnTools, type OwnTool, ownTool } from './own-tools.ts';

const OWN = describeOwnTools();

function mayUse({ reach, receives }: ToolLists, tool: OwnTool | undefined): boolean {
  if (tool && ALL_OPERATIONS[tool.operation].who[0] === 'device') return receives;
  if (!tool?.needs) return true;
  const [resource, action] = tool.needs;
  return intersect(reach, [{ resource, actions: [action], scope: 'descendants' }]).length > 0;
}

/** A list that lacks an upstream, or has its last good one, says so. */
const troubleOf = ({ unavailable }: Lists<unknown>): JsonObject =>
  unavailable.length > 0 ? { _meta: { [META.unavailable]: unavailable } } : {};

/** Leasehold's own tools first, then each upstream's in order of name. */
export function toolsOf(found: ToolLists, isJoined: boolean, { version, capabilities }: Client): JsonObject {
  const proxied = found.lists.flatMap(({ upstream, hasTasks: makesTasks, tools }) =>
    tools.map((listed) => {
      const fitted = fitTool(listed as Tool, version);
      if (!isJoined) return fitted;
      const { outputSchema, ...tool } = fitted;
      // Such a client would reject a handle for `tasks_get`, which does not fit the tool's own schema.
      const keepsSchema = outputSchema !== undefined && (hasTasks(capabilities) || !makesTasks);
      return { ...tool, name: joinedName(upstream, tool.name), ...(keepsSchema && { outputSchema }) };
    }),
  );
  const own = isJoined ? OWN.filter(({ name }) => mayUse(found, ownTool(name))) : [];
  return { tools: [...own, ...proxied], ...troubleOf(found) };
}

export const promptListOf = (found: Output<'listPrompts'>, isJoined: boolean): JsonObject => ({
  prompts: found.lists.flatMap(({ upstream, prompts }) =>
    prompts.map((prompt) => (isJoined ? { ...prompt, name: joinedName(upstream, prompt.name) } : prompt)),
  ),
  ...troubleOf(found),
});

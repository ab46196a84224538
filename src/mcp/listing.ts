import type { Tool } from '@modelcontextprotocol/server';
import { intersect } from '../authority/capabilities.ts';
import { ACTIONS, type Capability } from '../contract/capabilities.ts';
import type { Call } from '../kernel/call.ts';
import { reachOf } from '../kernel/reach.ts';
import { listUpstreamTools } from '../kernel/tools/list-tools.ts';
import { joinedName } from '../upstream/names.ts';
import { describeOwnTools, type OwnTool, ownTool, roleOf } from './own-tools.ts';

const OWN = describeOwnTools();

function mayUse({ caller }: Call<'turn'>, reach: Capability[], tool: OwnTool | undefined): boolean {
  if (tool && roleOf(tool) === 'device') return caller.bare;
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
export async function listTools(
  call: Call<'turn'>,
  only: string | undefined,
  takesTasks: boolean,
): Promise<Tool[]> {
  const reach = await reachOf(call.objects, call.caller);
  const listings = await listUpstreamTools(call, reach, only);
  if (only !== undefined) return listings.flatMap(({ tools }) => tools);
  const proxied = listings.flatMap(({ upstream, hasTasks, tools }) =>
    tools.map(({ outputSchema, ...tool }) => ({
      ...tool,
      name: joinedName(upstream, tool.name),
      // Such a client would reject a handle for `tasks_get`, which does not fit the tool's own schema.
      ...(outputSchema && (takesTasks || !hasTasks) && { outputSchema }),
    })),
  );
  return [...OWN.filter(({ name }) => mayUse(call, reach, ownTool(name))), ...proxied];
}

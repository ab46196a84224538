// Tools and prompts by the names that a client knows them by.
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { reachesUpstream } from '../../authority/capabilities.ts';
import { ACTIONS, resourceOf } from '../../contract/capabilities.ts';
import { refuse } from '../../contract/refusals.ts';
import { TOOL_SEPARATOR, UpstreamName } from '../../contract/upstreams.ts';
import { isToolName, joinedName, mayBeRespelled, splitName } from '../../upstream/names.ts';
import { replaceCopy } from '../admit.ts';
import type { Call } from '../call.ts';
import { reachOf } from '../reach.ts';
import { findUpstream } from './find-upstream.ts';
import type { Target } from './relay.ts';

/** `upstream` is set at `/mcp/{upstream}`, where names are unchanged. */
interface Named {
  upstream?: string;
  name: string;
}

type Tree = 'tools' | 'prompts';

export const noSuch = (tree: Tree): never =>
  refuse(
    'not_found',
    `There is no such ${tree.slice(0, -1)}. ${tree}/list names those that you may ${ACTIONS[tree][0]}.`,
  );

/** A round knows its real name. Looking a respelled one up again would need reach, which a spent grant has lost. */
export const isNamed = ({ upstream: only, name }: Named, { upstream, tool }: Target): boolean =>
  only === undefined
    ? name === joinedName(upstream, tool) || name === upstream + TOOL_SEPARATOR + tool
    : only === upstream && name === tool;

/** `find` looks among the upstream's real names, and is asked only about one that may have been respelled. */
export async function targetOf(
  call: Call<'turn'>,
  tree: Tree,
  { upstream: only, name }: Named,
  find: (
    upstream: StoredUpstream,
    isWanted: (each: { name: string }) => boolean,
  ) => Promise<{ name: string } | undefined>,
): Promise<Target> {
  const named = only === undefined ? splitName(name) : { upstream: only, tool: name };
  const upstream = UpstreamName.safeParse(named?.upstream).data;
  if (!named || upstream === undefined || !isToolName(named.tool)) return noSuch(tree);
  const looksRespelled = only === undefined && mayBeRespelled(named.tool);
  if (looksRespelled) await replaceCopy(call);
  const isRespelled =
    looksRespelled && reachesUpstream(await reachOf(call.objects, call.caller), upstream, [tree]);
  const registered = isRespelled ? await findUpstream(call, upstream) : undefined;
  const real = registered && (await find(registered, (each) => joinedName(upstream, each.name) === name));
  const tool = real?.name ?? named.tool;
  return { upstream, tool, resource: resourceOf(tree, upstream, tool), hasWaited: isRespelled };
}

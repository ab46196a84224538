import type { Tool } from '@modelcontextprotocol/server';
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { covers } from '../../authority/capabilities.ts';
import { appliesTo, deciding, judgeRules } from '../../authority/rules.ts';
import { resourceOf } from '../../contract/capabilities.ts';
import type { Call } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import { reachByGrant } from '../reach.ts';
import { isReadOnly } from './policy.ts';

type Filter = (upstream: StoredUpstream, tool: Tool) => boolean;

/** Of the tools within a turn's reach, passes those that some grant's rules do not deny whatever the arguments. */
export async function undeniedTools({ objects, caller }: Call<'turn'>): Promise<Filter> {
  const ids = caller.snapshot.grants.filter(({ plain, revoked }) => !plain && !revoked).map(({ id }) => id);
  const found =
    ids.length > 0
      ? await orUnresolved('authority_unresolved', live(objects).authority.findToolRules(ids))
      : [];
  if (found.flat().length === 0) return () => true;
  const rulesByGrant = new Map(ids.map((id, index) => [id, found[index]]));
  const grants = await reachByGrant(objects, caller);
  return (upstream, tool) => {
    const resource = resourceOf('tools', upstream.name, tool.name);
    const call = { arguments: {}, isReadOnly: isReadOnly(upstream, tool) };
    return grants.some(({ id, capabilities }) => {
      const rules = rulesByGrant.get(id)?.filter(({ rule }) => appliesTo(rule, resource)) ?? [];
      return (
        covers(capabilities, { resource, action: 'call' }) &&
        deciding(judgeRules(rules, call))?.verdict !== 'deny'
      );
    });
  };
}

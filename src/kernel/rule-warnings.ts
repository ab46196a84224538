// Rules that are legal, but will not do what their author means.
import type { Tool } from '@modelcontextprotocol/server';
import type { Bypass, StoredUpstream } from '../../durable-objects/authority/protocol.ts';
import { covers, intersect, reachesUpstream } from '../authority/capabilities.ts';
import { toolsOf } from '../authority/rule-reach.ts';
import type { Capability } from '../contract/capabilities.ts';
import { resourceOf } from '../contract/capabilities.ts';
import type { Grant } from '../contract/grants.ts';
import { LIMITS } from '../contract/limits.ts';
import { asFailure } from '../contract/refusals.ts';
import { keysOf, type Rule } from '../contract/rules.ts';
import { isObject, member } from '../upstream/json.ts';
import type { Call } from './call.ts';
import { lastGate } from './last-gate.ts';
import { fetchCatalog, storedCatalog } from './tools/catalog.ts';
import { isBelieved } from './tools/policy.ts';

/** With any of these, a schema may have members that its `properties` do not list. */
const OPEN_ENDED = ['$ref', 'allOf', 'anyOf', 'oneOf', 'if', 'patternProperties'];

/** Only if the schema lists its members, and this is none of them. */
function surelyLacks(schema: unknown, [key, ...below]: string[]): boolean {
  if (key === undefined || !isObject(schema) || OPEN_ENDED.some((name) => name in schema)) return false;
  if (typeof schema.type === 'string' && schema.type !== (key === '*' ? 'array' : 'object')) return true;
  if (key === '*') return surelyLacks(schema.items, below);
  const found = member(schema.properties, key);
  if (found !== undefined) return surelyLacks(found, below);
  return isObject(schema.properties) && !isObject(schema.additionalProperties);
}

/** An upstream, with its tools unless it could not be asked. */
type Offered = [StoredUpstream, Tool[] | undefined];

function aboutRule(rule: Rule, capabilities: Capability[], offered: Offered[]): string | undefined {
  const reach = intersect(capabilities, toolsOf(rule));
  if (reach.length === 0)
    return 'judges nothing, since rules judge only tool calls and the grant covers none';
  const reached = offered.filter(([{ name }]) => reachesUpstream(reach, name));
  const doubted = reached.filter(([upstream]) => !isBelieved(upstream)).map(([{ name }]) => name);
  if (rule.readOnly && doubted.length > 0)
    return `fails every tool of ${doubted.join(', ')}, since only a pinned or trusted upstream is believed`;
  if (reached.length === 0 || reached.some(([, tools]) => !tools)) return undefined;
  const tools = reached.flatMap(([{ name: upstream }, tools = []]) =>
    tools.filter(({ name }) =>
      covers(reach, { resource: resourceOf('tools', upstream, name), action: 'call' }),
    ),
  );
  if (tools.length === 0) return 'judges nothing, since its upstream offers no such tool';
  const { argument } = rule;
  const lacking = tools.filter(({ inputSchema }) => argument && surelyLacks(inputSchema, keysOf(argument)));
  if (lacking.length === 0 || (rule.optional && lacking.length < tools.length)) return undefined;
  const names = lacking
    .slice(0, 5)
    .map(({ name }) => JSON.stringify(name))
    .join(', ');
  const more = lacking.length > 5 ? ` and ${lacking.length - 5} more` : '';
  const effect = rule.optional
    ? 'so it passes every call'
    : 'so calls without it fail. Check the name, aim the rule with "on", or make it optional';
  return `names the argument ${JSON.stringify(argument)}, which is not in the schema of ${names}${more}, ${effect}`;
}

const aboutBypass = ({ what, of, by }: Bypass): string =>
  `The ${what} of ${of} can be bypassed: the agent also holds ${by}, which covers some of the same with no such limit.`;

async function offeredTo(call: Call<'owner'>, { capabilities }: Grant): Promise<Offered[]> {
  const upstreams = await call.objects.authority.readUpstreams();
  const offerOf = async (upstream: StoredUpstream): Promise<Offered> => {
    const catalog = await fetchCatalog(call, upstream, LIMITS.upstreamSeconds.listAmongOthers).catch(
      (thrown: unknown) => (asFailure(thrown), storedCatalog(call, upstream)),
    );
    return [upstream, catalog?.tools];
  };
  const offered = await Promise.all(
    upstreams.filter(({ name }) => reachesUpstream(capabilities, name, ['tools'])).map(offerOf),
  );
  await lastGate(call);
  return offered;
}

/** The grant has been issued or narrowed already, so what cannot be found out here is left unsaid. */
export async function ruleWarnings(call: Call<'owner'>, grant: Grant, added: Rule[] = []): Promise<string[]> {
  const none = (thrown: unknown): never[] => (asFailure(thrown), []);
  const bypasses = await call.objects.authority.findBypasses(grant.id).catch(none);
  const offered = added.length > 0 ? await offeredTo(call, grant).catch(none) : [];
  const doubts = added.flatMap((rule, index) => {
    const doubt = aboutRule(rule, grant.capabilities, offered);
    return doubt ? `constraints.rules.${index} ${doubt}.` : [];
  });
  return [...bypasses.map(aboutBypass), ...doubts];
}

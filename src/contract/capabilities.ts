import * as z from 'zod';
import { AgentId, pathAfter, Purpose, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { Quota, Rule } from './rules.ts';

/** The trees of resources, and what can be done in each. */
export const ACTIONS = {
  messages: ['send', 'reply'],
  files: ['list', 'read', 'search', 'write', 'delete'],
  tools: ['call'],
  resources: ['read'],
  prompts: ['get'],
  agents: ['spawn'],
} as const;

/** The trees whose second segment names an upstream. */
export const UPSTREAM_TREES = ['tools', 'resources', 'prompts'] as const;
export type UpstreamTree = (typeof UPSTREAM_TREES)[number];

export const isOfUpstream = (resource: string): boolean =>
  UPSTREAM_TREES.some((tree) => tree === treeOf(resource));

/** Everything that can be done in these trees of an upstream. */
export const upstreamCapabilities = (
  name: string,
  trees: readonly UpstreamTree[] = UPSTREAM_TREES,
): Capability[] =>
  trees.map((tree) => ({ resource: `${tree}/${name}`, actions: [...ACTIONS[tree]], scope: 'descendants' }));

/** A tool or a prompt is always one segment, so that a grant of `repo` does not take in a tool called `repo/delete`. */
export const resourceOf = (tree: 'tools' | 'prompts', upstream: string, name: string): string =>
  `${tree}/${upstream}/${encodeURIComponent(name)}`;

const isTree = (name: string): name is keyof typeof ACTIONS => Object.hasOwn(ACTIONS, name);
const treeOf = (resource: string): string => resource.split('/', 1)[0] ?? '';

export const messagesResource = (agent: string): string => `messages/${agent.replaceAll('.', '/')}`;

/** Names of agents and upstreams are lower case, however they were typed. */
function canonicalResource(resource: string): string {
  const [tree, name, ...rest] = resource.split('/');
  if (tree === 'messages')
    return resource.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replaceAll('.', '/');
  return isOfUpstream(resource) && name !== undefined
    ? [tree, name.toLowerCase(), ...rest].join('/')
    : resource;
}

function flawInResource(resource: string): string | undefined {
  const [tree = '', ...rest] = resource.split('/');
  if (!isTree(tree)) return `must start with one of: ${Object.keys(ACTIONS).join(', ')}`;
  if (rest.length === 0) return undefined;
  if (tree === 'agents') return 'must be "agents" alone';
  if (tree === 'messages' && !AgentId.safeParse(rest.join('.')).success)
    return 'must name an agent after "messages/"';
  return undefined;
}

export const Resource = pathAfter('files/')
  .overwrite(canonicalResource)
  .superRefine((resource, context) => {
    const message = flawInResource(resource);
    if (message) context.addIssue({ code: 'custom', message });
  });

export const Action = z.enum([...new Set(Object.values(ACTIONS).flat())]);
export type Action = z.output<typeof Action>;

/** What a request asks for. */
export const Need = z.object({ resource: Resource, action: Action });
export type Need = z.output<typeof Need>;

export const Capability = z
  .strictObject({
    resource: Resource,
    actions: z
      .array(z.enum([...Action.options, '*']))
      .min(1)
      .max(Action.options.length + 1)
      .overwrite((actions) => (actions.includes('*') ? ['*'] : [...new Set(actions)].sort())),
    scope: z.enum(['descendants', 'exact']).default('descendants'),
  })
  .superRefine(({ resource, actions }, context) => {
    const tree = treeOf(resource);
    const known: readonly string[] = isTree(tree) ? ACTIONS[tree] : actions;
    if (actions.some((action) => action !== '*' && !known.includes(action))) {
      context.addIssue({
        code: 'custom',
        path: ['actions'],
        message: `for ${tree}, must be among: ${known.join(', ')}`,
      });
    }
  })
  .meta({ id: 'Capability' });
export type Capability = z.output<typeof Capability>;

export const Capabilities = z.array(Capability).min(1).max(LIMITS.capabilitiesPerGrant);

export const Constraints = z
  .strictObject({
    purposes: z
      .array(Purpose)
      .min(1)
      .max(LIMITS.purposesPerGrant)
      .overwrite((purposes) => [...new Set(purposes)].sort()),
    notBefore: Time,
    expiresAt: Time,
    maxUses: z
      .int()
      .min(0)
      .describe('Shared with every grant delegated from this one. A batch takes one a message.'),
    budget: z.int().min(0).describe('Cost units, spent by tools and shared like the uses.'),
    flowCeiling: z.enum(['trusted', 'untrusted']),
    delegationDepth: z
      .int()
      .min(0)
      .max(LIMITS.chainDepth)
      .describe('How many times over it may be passed on. The default is 0.'),
    rules: z
      .array(Rule)
      .describe(`Up to ${LIMITS.rulesPerGrant}. A tool call must pass those of every link of its chain.`),
    quota: Quota.describe('At most this much in any window, shared like the uses.'),
  })
  .partial()
  .overwrite(({ rules, ...others }) => (rules?.length ? { ...others, rules } : others))
  .meta({ id: 'Constraints' });
export type Constraints = z.output<typeof Constraints>;

/** What a grant allows, apart from who holds it. */
export const Terms = z.object({ capabilities: z.array(Capability), constraints: Constraints });
export type Terms = z.output<typeof Terms>;

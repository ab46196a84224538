// Terms that are legal but can hardly be meant, since they match nothing that their author had in mind.
import { type Capability, type Constraints, isOfUpstream } from './capabilities.ts';
import { TOOL_SEPARATOR, UpstreamName } from './upstreams.ts';

function aboutUpstream(tree: string, [upstream = '', ...below]: string[]): string | undefined {
  const [thing, top] = [tree.slice(0, -1), `${tree}/${upstream}`];
  if (!UpstreamName.safeParse(upstream).success)
    return `matches nothing, since no upstream can have that name. Write ${tree}/UPSTREAM${tree === 'resources' ? '' : `/${thing.toUpperCase()}`}, with "/" where MCP shows "${TOOL_SEPARATOR}"`;
  if (tree === 'resources' && below.length > 0)
    return `matches nothing, since an upstream's resources are granted together. Write ${top}`;
  // A resource holds its tool's name percent-encoded. Escapes that are there already stay.
  const name = below.join('/');
  const encoded = encodeURIComponent(name).replace(/%25(?=[0-9A-F]{2})/g, '%');
  if (below.length > 1)
    return `matches nothing, since nothing lies below a ${thing}. For a ${thing} called "${name}", write ${top}/${encoded}`;
  if (encoded === name) return undefined;
  return `matches nothing, since a ${thing}'s name is percent-encoded. Write ${top}/${encoded}`;
}

function aboutFile(path: string): string | undefined {
  if (path.includes('\\')) return 'has a "\\", which is part of a name. Separate folders with "/"';
  if (/%[0-9A-F]{2}/i.test(path)) return 'has a percent-escape, which is not decoded. Write the character';
  return /(^|\/)\s|\s(\/|$)/.test(path)
    ? 'has a name that starts or ends with a space. Remove it'
    : undefined;
}

export function aboutCapability({ resource, scope }: Capability): string | undefined {
  const [tree = '', ...rest] = resource.split('/');
  if (resource.includes('*')) {
    const above = resource.slice(0, resource.lastIndexOf('/', resource.indexOf('*')));
    return `has a "*", which is not a wildcard. Name each one, or write ${above} for everything below it`;
  }
  const isOnlyAParent = ['tools', 'prompts'].includes(tree)
    ? rest.length < 2
    : tree !== 'agents' && rest.length === 0;
  if (scope === 'exact' && isOnlyAParent)
    return 'matches nothing with the scope "exact", since only what lies below it can be used. Leave the scope out';
  if (isOfUpstream(resource) && rest.length > 0) return aboutUpstream(tree, rest);
  return tree === 'files' ? aboutFile(rest.join('/')) : undefined;
}

/** One sentence for each doubtful capability or purpose, with the likely fix. */
export function warningsAbout(terms: {
  capabilities?: Capability[] | null;
  constraints?: Constraints;
}): string[] {
  const ofResources = (terms.capabilities ?? []).flatMap((capability) => {
    const doubt = aboutCapability(capability);
    return doubt ? `"${capability.resource}" ${doubt}.` : [];
  });
  const ofPurposes = (terms.constraints?.purposes ?? [])
    .filter((purpose) => purpose.includes('*'))
    .map(
      (purpose) =>
        `The purpose "${purpose}" has a "*", which is not a wildcard. Leave purposes out to allow any.`,
    );
  return [...new Set([...ofResources, ...ofPurposes])];
}

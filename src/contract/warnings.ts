// Terms that are legal but can hardly be meant, since they match nothing that their author had in mind.
import type { Capability, Constraints } from './capabilities.ts';
import { TOOL_SEPARATOR, UpstreamName } from './tools.ts';

function aboutTool([upstream = '', ...below]: string[]): string | undefined {
  if (!UpstreamName.safeParse(upstream).success)
    return `matches nothing, since no upstream can have that name. Write tools/UPSTREAM/TOOL, with "/" where MCP shows "${TOOL_SEPARATOR}"`;
  // A resource holds its tool's name percent-encoded. Escapes that are there already stay.
  const tool = below.join('/');
  const encoded = encodeURIComponent(tool).replace(/%25(?=[0-9A-F]{2})/g, '%');
  if (below.length > 1)
    return `matches nothing, since nothing lies below a tool. For a tool called "${tool}", write tools/${upstream}/${encoded}`;
  if (encoded === tool) return undefined;
  return `matches nothing, since a tool's name is percent-encoded. Write tools/${upstream}/${encoded}`;
}

function aboutFile(path: string): string | undefined {
  if (path.includes('\\')) return 'has a "\\", which is part of a name. Separate folders with "/"';
  if (/%[0-9A-F]{2}/i.test(path)) return 'has a percent-escape, which is not decoded. Write the character';
  return /(^|\/)\s|\s(\/|$)/.test(path)
    ? 'has a name that starts or ends with a space. Remove it'
    : undefined;
}

function aboutCapability({ resource, scope }: Capability): string | undefined {
  const [tree, ...rest] = resource.split('/');
  if (resource.includes('*')) {
    const above = resource.slice(0, resource.lastIndexOf('/', resource.indexOf('*')));
    return `has a "*", which is not a wildcard. Name each one, or write ${above} for everything below it`;
  }
  const isOnlyAParent = tree === 'tools' ? rest.length < 2 : tree !== 'agents' && rest.length === 0;
  if (scope === 'exact' && isOnlyAParent)
    return 'matches nothing with the scope "exact", since only what lies below it can be used. Leave the scope out';
  if (tree === 'tools' && rest.length > 0) return aboutTool(rest);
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

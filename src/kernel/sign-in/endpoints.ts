import { LIMITS } from '../../contract/limits.ts';
import { parseUrl } from '../../upstream/address.ts';

const MCP_PATH = new RegExp(`^(?:/mcp(/[\\w-]{1,${LIMITS.upstreamNameChars}})?)?/?$`);

/** The MCP endpoint that a URL names, in one spelling. An origin alone names `/mcp`. */
export function endpointOf(text: string): string | undefined {
  const url = parseUrl(text);
  const found = url && !url.hash && MCP_PATH.exec(url.pathname);
  return found ? `${url.origin}/mcp${found[1]?.toLowerCase() ?? ''}` : undefined;
}

/** What is good for `/mcp` is good below it too. */
export const isWithin = (endpoint: string | undefined, granted: string): boolean =>
  `${endpoint ?? ''}/`.startsWith(`${granted}/`);

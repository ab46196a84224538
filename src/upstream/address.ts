const LOOPBACK = /^(127(\.\d+){3}|\[::1\]|localhost)$/;
const IP_ADDRESS = /^(\d+(\.\d+){3}|\[.*\])$/;
const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|internal|home\.arpa)$/;

export function parseUrl(text: string, base?: string): URL | undefined {
  try {
    return new URL(text, base);
  } catch {
    return undefined;
  }
}

/** Why Leasehold will not talk to this URL, if it will not. Parsing it first undoes other spellings of an address. */
export function flawInAddress(text: string, env: { ALLOW_LOOPBACK_UPSTREAMS?: string }): string | undefined {
  const url = parseUrl(text);
  if (!url) return 'must be a URL, such as https://tools.example.com/mcp';
  const { protocol, hostname, username, password, hash } = url;
  if (username || password) return 'must not hold credentials: put them in headers';
  if (hash) return 'must not have a fragment';
  if (LOOPBACK.test(hostname)) {
    if (env.ALLOW_LOOPBACK_UPSTREAMS !== 'true') return 'may be on loopback only when Leasehold runs locally';
    return protocol === 'http:' || protocol === 'https:' ? undefined : 'must be HTTP or HTTPS';
  }
  if (protocol !== 'https:') return 'must be HTTPS';
  if (IP_ADDRESS.test(hostname) || PRIVATE_NAME.test(hostname.replace(/\.+$/, '')))
    return 'must name a public host, and not by its IP address';
  return undefined;
}

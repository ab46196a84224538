export const VERSION_HEADER = 'A2A-Version';

/** Which agent a request is for, and in which version of A2A. */
export interface Address {
  agent: string;
  url: string;
  version: string;
}

export function addressOf({ url, headers }: Request, agent: string): Address {
  const { origin, searchParams } = new URL(url);
  // A client that names no version is from before the header, and a patch number changes nothing on the wire.
  const named = headers.get(VERSION_HEADER) || searchParams.get(VERSION_HEADER) || '0.3';
  return { agent, url: `${origin}/a2a/${agent}/`, version: named.replace(/^(\d+\.\d+)\.\d+$/, '$1') };
}

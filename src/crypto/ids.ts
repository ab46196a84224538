/** 122 random bits, as 32 hex digits. */
export const randomHex = (): string => crypto.randomUUID().replaceAll('-', '');

export const mintId = (prefix: string): string => `${prefix}_${randomHex()}`;

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');

let last = { atMs: 0, count: 0 };

/** Each sorts after the one before, so an index of them grows at its end. The last 16 digits are random. */
export function mintRisingId(prefix: string): string {
  const atMs = Date.now();
  last = { atMs, count: atMs === last.atMs ? (last.count + 1) & 0xffff : 0 };
  return `${prefix}_${hex(atMs, 12)}${hex(last.count, 4)}${randomHex().slice(16)}`;
}

/** Whether `mintId` could have made this. Anything else is refused before it can name an object. */
export const isMinted = (prefix: string, id: string): boolean =>
  id.startsWith(`${prefix}_`) && /^[0-9a-f]{32}$/.test(id.slice(prefix.length + 1));

/** An id for something kept in an agent's own object. It names the agent, so it needs no index to be found. */
export const mintAgentsId = (prefix: string, agent: string): string => mintId(`${prefix}_${agent}`);

export function agentOfId(prefix: string, id: string): string | undefined {
  const [, found, agent] = /^([a-z]+)_([a-z0-9_.-]+)_[0-9a-f]{32}$/.exec(id) ?? [];
  return found === prefix ? agent : undefined;
}

/** 122 random bits, as 32 hex digits. */
export const randomHex = (): string => crypto.randomUUID().replaceAll('-', '');

export const mintId = (prefix: string): string => `${prefix}_${randomHex()}`;

/** Whether `mintId` could have made this. Anything else is refused before it can name an object. */
export const isMinted = (prefix: string, id: string): boolean =>
  id.startsWith(`${prefix}_`) && /^[0-9a-f]{32}$/.test(id.slice(prefix.length + 1));

/** An id for something kept in an agent's own object. It names the agent, so it needs no index to be found. */
export const mintAgentsId = (prefix: string, agent: string): string => mintId(`${prefix}_${agent}`);

export function agentOfId(prefix: string, id: string): string | undefined {
  const [, found, agent] = /^([a-z]+)_([a-z0-9_.-]+)_[0-9a-f]{32}$/.exec(id) ?? [];
  return found === prefix ? agent : undefined;
}

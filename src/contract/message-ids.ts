const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');

let last = { atMs: 0, count: 0 };

/**
 * An id for a message that was given none, from 32 random hex digits. Each sorts after the one before, so a session's
 * index of them grows at its end, and the session can tell from memory that one is new.
 */
export function nextMessageId(random: string): string {
  const atMs = Date.now();
  last = { atMs, count: atMs === last.atMs ? (last.count + 1) & 0xffff : 0 };
  return `msg_${hex(atMs, 12)}${hex(last.count, 4)}${random.slice(16)}`;
}

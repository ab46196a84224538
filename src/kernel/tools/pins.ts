// Under a pin, only what an owner has accepted is passed on.
import type { Tool } from '@modelcontextprotocol/server';
import type { Pin, Pinnable, StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { digestOf } from '../../crypto/digest.ts';
import { sha256 } from '../../crypto/sha256.ts';
import type { ServerInfo } from '../../upstream/server-info.ts';
import type { Call } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';

interface Listed {
  info: ServerInfo;
  tools: Tool[];
}

/** A tool, or an upstream's instructions. */
type Definition = Tool | string;

const nameOf = (each: Definition): string => (typeof each === 'string' ? '' : each.name);
const digest = (each: Definition): string => (typeof each === 'string' ? sha256(each) : digestOf(each));

export const pinnablesOf = ({ info, tools }: Listed): Pinnable[] =>
  [...tools, ...(info.instructions ? [info.instructions] : [])].map((each) => ({
    name: nameOf(each),
    digest: digest(each),
    json: JSON.stringify(each),
  }));

async function pinsOf({ objects }: Call, { name }: StoredUpstream): Promise<Map<string, Pin>> {
  const pins = await orUnresolved('authority_unresolved', live(objects).authority.listPins(name));
  return new Map(pins.map((pin) => [pin.name, pin]));
}

/** An accepted definition from an older list does not count once anybody has been offered another. */
export async function acceptedOf<T extends Definition>(
  call: Call,
  upstream: StoredUpstream,
  offered: T[],
): Promise<T[]> {
  if (!upstream.pin) return offered;
  const isAccepted = (each: T, pin: Pin | undefined): boolean => {
    // guard: pin-covers-the-whole-definition
    return pin?.accepted === digest(each) && pin.withheld === null;
  };
  // A copy can only allow.
  const copied = (each: T): Pin | undefined => upstream.pins?.find(({ name }) => name === nameOf(each));
  if (offered.every((each) => isAccepted(each, copied(each)))) return offered;
  const pins = await pinsOf(call, upstream);
  return offered.filter((each) => isAccepted(each, pins.get(nameOf(each))));
}

/** Tells the authority where a fresh list differs from what it knows. */
export async function noteOffered(
  call: Call,
  upstream: StoredUpstream,
  fresh: Listed,
  before: Listed | undefined,
): Promise<void> {
  const [pins, offered] = [await pinsOf(call, upstream), pinnablesOf(fresh)];
  const changed = offered.filter(
    ({ name, digest }) => digest !== (pins.get(name)?.withheld ?? pins.get(name)?.accepted),
  );
  const names = new Set(offered.map(({ name }) => name));
  const gone = ['', ...(before?.tools.map(nameOf) ?? [])].filter(
    (name) => !names.has(name) && pins.get(name)?.withheld,
  );
  if (changed.length + gone.length > 0 || upstream.awaitsOffer)
    await orUnresolved(
      'authority_unresolved',
      live(call.objects).authority.noteOffered(upstream.name, changed, gone, upstream.updatedAt),
    );
}

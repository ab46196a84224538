import { LIMITS } from '../../src/contract/limits.ts';
import { asFailure } from '../../src/contract/refusals.ts';
import { DEADLINES_MS, type Objects } from '../objects.ts';
import type { Dispatched, Pull } from '../session/dispatch.ts';
import { BATCH } from '../storage/batches.ts';
import type { Flags } from './flags.ts';

export type Wish = Omit<Pull, 'mostBytes'> & { senders?: string[] };

interface Sources {
  flags: Flags;
  objects: Objects;
  commit: (work: (nowMs: number) => void) => void;
}

/** Room in an answer for the fields around each payload. */
const ENVELOPE_BYTES = 2048;

export interface Taker {
  /** Takes one session's messages, as soon as it has answered. */
  take: (messages: Dispatched[]) => void | Promise<void>;
  isGone?: () => boolean;
}

/** Gathers one answer's worth of mail, in equal shares from the sessions that have waited longest. */
export async function collect(sources: Sources, { senders, ...wish }: Wish, taker: Taker): Promise<void> {
  let wanted = wish.most;
  let bytesLeft = LIMITS.receiveBytes - wish.most * ENVELOPE_BYTES;
  // Ack deadlines are already running, so one session that hangs is the most that an answer waits for.
  const untilMs = Date.now() + DEADLINES_MS.liveCheck;
  for (let callsLeft = 2 * BATCH.calls; callsLeft > 0 && Date.now() < untilMs && !taker.isGone?.();) {
    // Any session may answer with a payload of the largest size, so each must have room for one.
    const width = Math.min(wanted, callsLeft, Math.floor(bytesLeft / LIMITS.payloadBytes));
    const ids = sources.flags.next(width, Date.now(), senders);
    if (ids.length === 0) break;
    const share = {
      ...wish,
      most: Math.floor(wanted / ids.length),
      mostBytes: Math.floor(bytesLeft / ids.length),
    };
    for (const message of (await Promise.all(ids.map((id) => pull(sources, id, share, taker)))).flat()) {
      wanted--;
      bytesLeft -= message.bytes;
    }
    callsLeft -= ids.length;
  }
}

async function pull(
  { flags, objects, commit }: Sources,
  id: string,
  share: Pull,
  { take }: Taker,
): Promise<Dispatched[]> {
  try {
    const { items, notice } = await objects.within(DEADLINES_MS.liveCheck).session(id).dispatch(share);
    // Before the commit, which whatever is sent after it would have to wait for.
    if (items.length > 0) await take(items);
    commit((nowMs) => flags.served(id, notice, nowMs));
    return items;
  } catch (thrown) {
    asFailure(thrown);
    commit((nowMs) => flags.failed(id, nowMs));
    return [];
  }
}

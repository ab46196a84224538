import { LIMITS } from '../../src/contract/limits.ts';
import { asFailure } from '../../src/contract/refusals.ts';
import { randomHex } from '../../src/crypto/ids.ts';
import { DEADLINES_MS } from '../objects.ts';
import type { Dispatched, Pull } from '../session/protocol.ts';
import { BATCH } from '../storage/batches.ts';
import type { InboxParts } from './parts.ts';
import { FALLBACK_PUSH_MS } from './ready-sessions.ts';

export type PullOptions = Omit<Pull, 'mostBytes' | 'agent'> & { senders?: string[] };

/** Room in an answer for the fields around each payload. */
const ENVELOPE_BYTES = 2048;

export interface Consumer {
  /** Takes one session's messages, as soon as it has answered. */
  take: (messages: Dispatched[]) => void | Promise<void>;
  isGone?: () => boolean;
}

/** Gathers one answer's worth of mail, in equal shares from the sessions that have waited longest. */
export async function collect(
  parts: InboxParts,
  { senders, ...options }: PullOptions,
  consumer: Consumer,
): Promise<void> {
  let wanted = options.most;
  let bytesLeft = LIMITS.receiveBytes - options.most * ENVELOPE_BYTES;
  // Ack deadlines are already running, so one session that hangs is the most that an answer waits for.
  const untilMs = Date.now() + DEADLINES_MS.liveCheck;
  for (let callsLeft = 2 * BATCH.calls; callsLeft > 0 && Date.now() < untilMs && !consumer.isGone?.();) {
    // Any session may answer with a payload of the largest size, so each must have room for one.
    const width = Math.min(wanted, callsLeft, Math.floor(bytesLeft / LIMITS.payloadBytes));
    const ids = parts.ready.next(width, Date.now(), senders);
    if (ids.length === 0) break;
    const share = {
      ...options,
      agent: parts.agent,
      most: Math.floor(wanted / ids.length),
      mostBytes: Math.floor(bytesLeft / ids.length),
    };
    for (const message of (await Promise.all(ids.map((id) => pull(parts, id, share, consumer)))).flat()) {
      wanted--;
      bytesLeft -= message.bytes;
    }
    callsLeft -= ids.length;
  }
}

async function pull(
  parts: InboxParts,
  sessionId: string,
  share: Pull,
  { take }: Consumer,
): Promise<Dispatched[]> {
  const { ready, objects, transaction, giveBack } = parts;
  const id = randomHex();
  try {
    const { items, notice } = await objects
      .within(DEADLINES_MS.liveCheck)
      .session(sessionId)
      .dispatch({ ...share, id });
    // Before the commit, which whatever is sent after it would have to wait for.
    if (items.length > 0) await take(items);
    transaction(() => ready.served(sessionId, notice, Date.now()), FALLBACK_PUSH_MS);
    return items;
  } catch (thrown) {
    asFailure(thrown);
    transaction(() => {
      ready.failed(sessionId, Date.now());
      // guard: lost-dispatch-is-undone
      giveBack(`${share.holder}/${id}`, [sessionId], true);
    });
    return [];
  }
}

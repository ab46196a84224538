import type { Acceptance, Send } from '../../durable-objects/session/accept.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { findSession, guessSession } from './addresses.ts';
import type { Call } from './call.ts';

export interface Delivered {
  sessionId: string;
  accepted: Acceptance[];
}

/** Hands messages to the session that was named, or else to a live one of the pair. */
export async function deliver(
  call: Call<'turn'>,
  named: string | undefined,
  to: string,
  outgoing: Send,
): Promise<Delivered> {
  if (named !== undefined) return sendOn(call, named, outgoing);
  const guess = guessSession(call, to);
  try {
    if (guess !== undefined) return await sendOn(call, guess, outgoing, true);
  } catch (thrown) {
    if (asFailure(thrown).error.kind !== 'route') throw thrown;
  }
  return sendOn(call, await findSession(call, to), outgoing);
}

/** Looks for the first receipts without sending anything, or opening a session to look in. */
export async function recall(
  { objects, caller }: Call<'turn'>,
  named: string | undefined,
  to: string,
  outgoing: Send,
): Promise<Delivered | undefined> {
  const candidates =
    named === undefined ? await objects.directory.recentSessions({ from: caller.agent, to }) : [named];
  for (const sessionId of candidates) {
    const accepted = await objects.session(sessionId).recall(outgoing).catch(unlessUnborn);
    if (accepted) return { sessionId, accepted };
  }
  return undefined;
}

async function sendOn(
  { objects, audit }: Call<'turn'>,
  sessionId: string,
  outgoing: Send,
  tentative = false,
): Promise<Delivered> {
  audit.sessionId = sessionId;
  const accepted = await objects.session(sessionId).send(outgoing, tentative).catch(unlessUnborn);
  return accepted ? { sessionId, accepted } : refuse('unavailable', 'The session is still being opened.');
}

/** These sessions are known to exist. If one says otherwise, the directory has not reached its object yet. */
function unlessUnborn(thrown: unknown): null {
  if (asFailure(thrown).error.code === 'not_found') return null;
  throw thrown;
}

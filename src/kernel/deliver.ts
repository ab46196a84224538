import type { Acceptance, Send } from '../../durable-objects/session/protocol.ts';
import { asFailure, failure, refusal, unwrap } from '../contract/refusals.ts';
import { findSession, guessSession } from './addresses.ts';
import { beforeEffect } from './authorize.ts';
import { about, type Call } from './call.ts';

export type Mail = Omit<Send, 'audit'>;

/** The recipient, and the session if the sender named one. */
type Address = { to: string; named: string | undefined };

export interface Delivered {
  sessionId: string;
  accepted: Acceptance[];
}

const STILL_OPENING = refusal('unavailable', 'The session is still being opened.');

/** Hands messages to the session that was named, or else to a live one of the pair. */
export async function deliver(call: Call<'turn'>, { to, named }: Address, mail: Mail): Promise<Delivered> {
  if (named !== undefined) return sendOn(call, named, mail);
  const guess = guessSession(call, to);
  try {
    if (guess !== undefined) return await sendOn(call, guess, mail, true);
  } catch (thrown) {
    const { kind, code } = asFailure(thrown).error;
    if (kind !== 'route' && code !== 'not_found') throw thrown;
  }
  return sendOn(call, await findSession(call, to).catch(beforeEffect), mail);
}

/** Looks for the first receipts without sending anything, or opening a session to look in. */
export async function findReceipts(
  { objects, caller, audit }: Call<'turn'>,
  { to, named }: Address,
  mail: Mail,
): Promise<Delivered | undefined> {
  const candidates =
    named === undefined ? await objects.directory.recentSessions({ from: caller.agent, to }) : [named];
  for (const sessionId of candidates) {
    const accepted = await objects
      .session(sessionId)
      .findReceipts({ ...mail, audit })
      .catch(unlessAbsent);
    if (accepted) return { sessionId, accepted };
  }
  return undefined;
}

const sendOn = (call: Call<'turn'>, sessionId: string, mail: Mail, tentative = false): Promise<Delivered> =>
  about(call, { sessionId }, async ({ objects, audit }) => {
    const accepted = await objects
      .session(sessionId)
      .send({ ...mail, audit }, tentative)
      .catch(unlessAbsent);
    if (accepted) return { sessionId, accepted };
    // guard: cleaned-session-refuses-as-before
    await objects.directory.requireLive(sessionId).catch(beforeEffect);
    return unwrap({ ...failure(STILL_OPENING), didNothing: true });
  });

/** These sessions are known to exist. If one says otherwise, its object has not been made yet, or has been deleted. */
function unlessAbsent(thrown: unknown): null {
  if (asFailure(thrown).error.code === 'not_found') return null;
  throw thrown;
}

import { LRUCache } from 'lru-cache';
import type { Opening, Pair } from '../../durable-objects/directory/protocol.ts';
import type { Output } from '../contract/operations.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import type { Session } from '../contract/sessions.ts';
import { isMinted, mintId } from '../crypto/ids.ts';
import { sessionView } from '../transport/lease.ts';
import { about, agentOf, by, type Call } from './call.ts';

// A session's parties never change, and a pair's session is only a guess that the session itself will check.
const partiesBySession = new LRUCache<string, Pair>({ max: 10_000 });
const sessionByPair = new LRUCache<string, string>({ max: 10_000 });

const noSuchSession = (): never => refuse('not_found', 'There is no such session.');

/** An id that the service could not have minted never gets to name an object. */
export const aboutSession = <C extends Call, T>(
  call: C,
  sessionId: string,
  work: (call: C) => Promise<T>,
): Promise<T> => (isMinted('ses', sessionId) ? about(call, { sessionId }, work) : noSuchSession());

function rememberParties({ objects }: Call, { id, from, to }: Session): void {
  partiesBySession.set(objects.nameOf(id), { from, to });
}

/** A session as its own object has it. An agent sees only those that it is a party to. */
export async function readSession(call: Call<'owner' | 'turn'>, id: string): Promise<Session> {
  const { objects } = call;
  const session = await objects
    .session(id)
    .report()
    .then(
      ({ lease, tally }) => sessionView(lease, tally),
      (thrown: unknown) => {
        // A session exists from its birth in the directory, even if its own object has not heard yet.
        if (asFailure(thrown).error.code === 'not_found') return objects.directory.refresh(id);
        throw thrown;
      },
    );
  rememberParties(call, session);
  const agent = agentOf(call);
  return agent === undefined || agent === session.from || agent === session.to ? session : noSuchSession();
}

/** The other party of a session in which the caller must play this part. */
export async function otherParty(call: Call<'turn'>, id: string, part: keyof Pair): Promise<string> {
  const pair = partiesBySession.get(call.objects.nameOf(id)) ?? (await readSession(call, id));
  // guard: caller-is-that-party
  if (pair[part] !== call.caller.agent) noSuchSession();
  return part === 'from' ? pair.to : pair.from;
}

const pairName = ({ objects, caller }: Call<'turn'>, to: string): string =>
  `${objects.nameOf(caller.agent)}>${to}`;

/** The session that this pair last used. It may have ended since. */
export const guessSession = (call: Call<'turn'>, to: string): string | undefined =>
  sessionByPair.get(pairName(call, to));

export async function openSession(
  call: Call<'owner' | 'turn'>,
  opening: Omit<Opening, 'actor'>,
): Promise<Output<'openSession'>> {
  const { actor, audit } = by(call);
  const session = await call.objects.directory.open({ ...opening, actor }, audit);
  rememberParties(call, session);
  return session;
}

/** A live session of the pair, opened now if there is none. */
export async function findSession(call: Call<'turn'>, to: string): Promise<string> {
  sessionByPair.delete(pairName(call, to));
  const session = await openSession(call, {
    id: mintId('ses'),
    from: call.caller.agent,
    to,
    whenBarred: 'refuse',
  });
  // One that waits for approval is not kept: the owner may open a better one at any moment.
  if (session.approved) sessionByPair.set(pairName(call, to), session.id);
  return session.id;
}

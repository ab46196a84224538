import type { Env } from '../env.ts';
import type { Objects } from '../objects.ts';
import { lineKeptMs } from '../retention.ts';
import type { CleaningSteps } from '../storage/cleaning.ts';
import { involving, UNCLEANED } from './sessions.ts';
import type { DirectoryStores, Stores } from './stores.ts';

/** By the time that a session is cleaned it holds no message and no reply, so no stop has anything to find there. */
export function sessionCleaning(
  { sessions, collaborations, counts }: DirectoryStores,
  objects: Objects,
  env: Env,
): CleaningSteps {
  return {
    async deleteObjects(id) {
      // Until it has heard of its ending, it has not told the recipient's device either.
      // guard: session-hears-its-ending-first
      if (sessions.unconfirmed([['id = ?', id]]).length > 0) return false;
      return objects.session(id).deleteForGood();
    },
    whenDeleted(id) {
      const { from, openedBy } = sessions.require(id);
      if (openedBy === 'agent') counts.remove('sessions', from);
    },
    lineKeptMs: lineKeptMs(env),
    dropLine(id) {
      const { collaborationId } = sessions.require(id);
      // The end of a collaboration bars the pair of every session that it has had.
      // guard: collaboration-keeps-its-pairs
      if (collaborationId !== null && collaborations.require(collaborationId).status === 'active')
        return false;
      sessions.remove(id);
      return true;
    },
  };
}

/** False while one of its sessions has an object, which could still call the agent's inbox and so make that again. */
export function forgetParty({ parties, sessions }: Stores, agent: string, keyIds: string[]): boolean {
  // guard: agent-outlasts-its-sessions
  if (sessions.hasAny(involving(agent), UNCLEANED)) return false;
  if ((parties.find(agent)?.status ?? 'halted') !== 'halted') return false;
  parties.remove(agent, keyIds);
  return true;
}

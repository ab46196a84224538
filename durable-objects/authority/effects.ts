// Carries announcements to the objects that keep copies of authority.
import type { Refusal } from '../../src/contract/refusals.ts';
import type { Work } from '../../src/contract/runs.ts';
import type { Party } from '../../src/transport/party.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { AgentProtocol, CallsAffected, KeyRevoked, Standing, Withdrawn } from '../agent/protocol.ts';
import type { Objects } from '../objects.ts';
import type { Remote } from '../remote.ts';
import type { PastCall } from './protocol.ts';

export type Target = 'agent' | 'inbox' | 'directory';

interface KeyEffect extends KeyRevoked {
  type: 'key';
  target: Target;
  agent: string;
}

type Announcement =
  | { type: 'standing'; target: Target; standing: Standing }
  | KeyEffect
  | ({ type: 'withdrawal'; topic: string; agent: string } & Withdrawn)
  /** Of what no snapshot decides: a delegated grant, or an upstream. */
  | ({ type: 'chain'; agent: string } & Omit<Withdrawn, 'closeTurns'>);

type RunEffect = { type: 'run'; stop: RunStop } & (
  { target: 'directory'; agents: string[] } | { target: 'agent'; agent: string }
);

/** The effects whose keys start with `after` are tried first. */
export type Effect = (Announcement | RunEffect) & { after?: string };

export const agentConcerned = (effect: Effect): string =>
  effect.type === 'standing' ? effect.standing.id : 'agent' in effect ? effect.agent : '';

export type Answered = CallsAffected & { lastTurnEndsMs?: number; work?: Work };

/** A call in doubt is judged here and stopped in the same delivery, so that `complete` covers it. */
export async function deliverAnnouncement(
  objects: Objects,
  effect: Effect,
  key: string,
  judge: (call: PastCall) => Refusal | null,
): Promise<Answered> {
  const name = agentConcerned(effect);
  if (effect.type === 'run') {
    if (effect.target === 'agent')
      return { stopped: [], work: await objects.agent(name).stopRun(effect.stop) };
    await objects.directory.stopRun(effect.stop, effect.agents);
    return { stopped: [] };
  }
  if ('target' in effect && effect.target !== 'agent') {
    const transport = effect.target === 'inbox' ? objects.inbox(name) : objects.directory;
    await (effect.type === 'key'
      ? transport.revokeKey(effect.keyId)
      : transport.updateParty(partyOf(effect.standing)));
    return { stopped: [] };
  }
  const [agent, cause] = [objects.agent(name), `${key} ${'revision' in effect ? effect.revision : ''}`];
  const answer = await tell(agent, effect, cause);
  // An agent's object that still runs the first release tracks no calls.
  if (typeof answer !== 'object') return { stopped: [], lastTurnEndsMs: answer };
  // guard: call-falls-with-its-grant
  const stops = (answer.inDoubt ?? []).flatMap((call) => {
    const refusal = judge(call);
    return refusal && refusal.code !== 'agent_suspended' ? { id: call.id, refusal } : [];
  });
  return stops.length > 0 ? { ...answer, stopped: await agent.stopCalls(stops, cause) } : answer;
}

const partyOf = ({ turnsFrom: _turnsFrom, ...party }: Standing): Party => party;

function tell(
  agent: Remote<AgentProtocol>,
  effect: Announcement,
  cause: string,
): Promise<Answered | number | undefined> {
  if (effect.type === 'standing') return agent.updateStanding(effect.standing, cause);
  if (effect.type === 'key') return agent.revokeKey(effect, cause);
  if (effect.type === 'withdrawal') return agent.withdraw(effect, cause);
  // No snapshot is out of date. If this announcement made one so, any agent could keep another from opening a turn, by giving
  // it grants and taking them back.
  return agent.withdraw({ ...effect, revision: 0, decided: effect.revision, closeTurns: false }, cause);
}

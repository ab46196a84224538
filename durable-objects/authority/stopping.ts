// A run's stop, once the authority has decided it: what the other objects found.
import { asFailure } from '../../src/contract/refusals.ts';
import { type MailFound, NONE_FOUND } from '../../src/transport/recall.ts';
import { askEach } from '../storage/batches.ts';
import type { Core } from './core.ts';
import type { StopOutcome } from './protocol.ts';
import { outcomeOf, topicsOf } from './run-changes.ts';
import type { StoredStop } from './runs.ts';

function unanswered(thrown: unknown): MailFound & { complete: boolean } {
  asFailure(thrown);
  return { ...NONE_FOUND, complete: false };
}

export async function finishStop({ objects, stores, outbox }: Core, stop: StoredStop): Promise<StopOutcome> {
  const isAnnounced = await outbox.deliverUnder(topicsOf(stores, stop.id));
  const gone = [...stop.halted, ...stores.agents.spawnedIn(stop.id, Date.now())];
  const mail = await objects.directory.confirmRun(stop.id, gone).catch(unanswered);
  // guard: stop-is-complete-only-everywhere
  const complete = isAnnounced && mail.complete;
  return { ...outcomeOf(stop, stores.runs.work(stop.id), mail), complete };
}

export async function previewStop({ objects }: Core, plan: StoredStop): Promise<StopOutcome> {
  const { id, agents } = plan;
  const work = await askEach(agents, (agent) => objects.agent(agent).findWork(id));
  const mail = await objects.directory.findMail(id, agents).catch(unanswered);
  return { ...outcomeOf(plan, work.answers, mail), complete: work.complete && mail.complete };
}

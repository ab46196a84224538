import { type Client, LIMITS, type Session } from '../../client/index.ts';
import { isLive } from '../commands/connect.ts';
import { type Entry, pairKey } from './manifest.ts';
import {
  all,
  barrierOf,
  type Change,
  hasPassed,
  type Planning,
  PRUNED,
  type Step,
  TO_REOPEN,
} from './step.ts';

function changeFor(planning: Planning, entry: Entry<'sessions'>, live: Session[], isBarred: boolean): Change {
  const { owner, reopen } = planning;
  const { expiresAt } = entry;
  const [session] = live;
  if (hasPassed(expiresAt)) return { action: 'hold', why: 'Its expiresAt has passed.' };
  if (session) {
    if (expiresAt === undefined || live.some((each) => each.expiresAt === expiresAt))
      return { action: 'keep' };
    const { id } = session;
    return {
      action: 'update',
      run: () => owner.untilComplete('renewSession', { id, expiresAt }).then(() => ({ id })),
    };
  }
  if (isBarred && !reopen)
    return { action: 'hold', why: `The pair is barred, since its session was taken back. ${TO_REOPEN}` };
  return { action: 'create', run: async () => ({ id: (await owner.openSession(entry)).id }) };
}

async function revoke(owner: Client, { id }: Session): Promise<object> {
  const { stopped, exposed, delivered } = await owner.untilComplete('revokeSession', { id, reason: PRUNED });
  return { id, stopped, exposed, delivered };
}

/** Only the sessions that owners opened, outside collaborations, are the file's business. */
export async function planSessions(planning: Planning): Promise<Step[]> {
  const { owner, manifest, prune } = planning;
  if (!manifest.sessions) return [];
  const page = { limit: LIMITS.page.most };
  const live = (await all(owner.paginate('listSessions', page))).filter(
    (session) => isLive(session) && session.openedBy === 'owner' && session.collaborationId === null,
  );
  // Read after the sessions, so that one revoked in between is seen as live or as barred, never as missing.
  const barred = new Set((await all(owner.paginate('listBars', page))).map(pairKey));

  const steps = manifest.sessions.map((entry, index): Step => {
    const [name, place] = [pairKey(entry), ['sessions', index]];
    const [why] = (['from', 'to'] as const).flatMap(
      (end) => barrierOf(planning, entry[end], [...place, end]) ?? [],
    );
    const own = live.filter((session) => pairKey(session) === name);
    if (why) return { kind: 'session', name, place, action: 'hold', why };
    return { kind: 'session', name, place, ...changeFor(planning, entry, own, barred.has(name)) };
  });
  const listed = new Set(manifest.sessions.map(pairKey));
  for (const session of prune ? live : []) {
    const name = pairKey(session);
    if (!listed.has(name))
      steps.push({ kind: 'session', name, action: 'revoke', run: () => revoke(owner, session) });
  }
  return steps;
}

import type { PausedTurn } from '../../durable-objects/agent/protocol.ts';
import type { Lineage } from '../../durable-objects/files/protocol.ts';
import { millis } from '../contract/fields.ts';
import { DEFAULT_PURPOSE } from '../contract/grants.ts';
import type { Checked } from '../contract/operations.ts';
import { refuse } from '../contract/refusals.ts';
import { mintCredential } from '../crypto/credentials.ts';
import { agentOfId, mintAgentsId, randomHex } from '../crypto/ids.ts';
import { takeSnapshot } from './admit.ts';
import type { Call, Handler } from './call.ts';
import { live, orUnresolved, unresolved } from './failures.ts';
import { ancestryFrom, lineageOf, prove } from './lineage.ts';
import { reachOf } from './reach.ts';
import { readSnapshot } from './snapshots.ts';

/** How often a snapshot is taken again because something was taken back while it was on its way. */
const SNAPSHOT_TRIES = 4;

/** Proves the ancestry, takes a snapshot and stores the turn. Only then is its token released. */
export const openTurn: Handler<'openTurn'> = async (call, input) => {
  const { env, objects, caller, audit } = call;
  const { agent, keyId } = caller;
  const { lineage, ...inherited } = await inheritance(call, input);
  const { purpose = inherited.purpose ?? DEFAULT_PURPOSE, parentId = null } = input;
  const { traceId = randomHex() } = inherited;
  const createdMs = Date.now();
  const expiresMs = Math.min(createdMs + millis(input.ttlSeconds), caller.expiresMs ?? Infinity);

  const ancestry = ancestryFrom(lineage);
  await prove(objects, lineage, expiresMs);

  const id = mintAgentsId('turn', agent);
  const { token, hash } = mintCredential(env, { kind: 'turn', workspace: objects.workspace, agent });
  const turn = { id, hash, keyId, purpose, traceId, parentId, ancestry, createdMs, expiresMs };
  for (let tries = 0; tries < SNAPSHOT_TRIES; tries++) {
    const { snapshot, revision } = await takeSnapshot(objects, caller, input.grantIds);
    // Worked out before the turn is stored, so that a failure here spends no pause.
    const reach = await reachOf(objects, { snapshot: readSnapshot(snapshot, hash), purpose });
    const opened = await objects
      .agent(agent)
      .openTurn({ ...turn, revision }, snapshot, input.resume, { ...audit, turnId: id, traceId });
    if (opened) return { ...opened, token, reach };
  }
  return unresolved('authority_unresolved');
};

/** What a new turn takes from the turn that spawned its agent, the pause that it resumes and the parent that it names. */
async function inheritance(
  { objects, caller }: Call<'key'>,
  { parentId, resume }: Checked<'openTurn'>,
): Promise<Partial<Omit<PausedTurn, 'ancestry'>> & { lineage: Lineage }> {
  const pause = resume === undefined ? undefined : await objects.agent(caller.agent).getPause(resume);
  const kept = [...caller.ancestry, ...(pause?.ancestry ?? [])];
  if (parentId === undefined)
    return { purpose: pause?.purpose, traceId: pause?.traceId, lineage: { kept, fresh: [] } };

  const holder = agentOfId('turn', parentId);
  const parent =
    holder && (await orUnresolved('lineage_unresolved', live(objects).agent(holder).findOpenTurn(parentId)));
  // guard: parent-must-be-open
  if (!parent) return refuse('lineage_unprovable', 'The parent is not an open turn of this workspace.');
  // guard: child-inherits-its-parents-reads
  const theirs = lineageOf({ ...parent, bare: false });
  return {
    purpose: pause?.purpose,
    traceId: pause?.traceId ?? parent.traceId,
    lineage: { ...theirs, kept: [...kept, ...theirs.kept] },
  };
}

import type { Lineage } from '../../durable-objects/files/protocol.ts';
import { UNKNOWN_CAUSE } from '../../durable-objects/session/protocol.ts';
import { millis } from '../contract/fields.ts';
import { DEFAULT_PURPOSE } from '../contract/grants.ts';
import { refuseField } from '../contract/operation.ts';
import type { Checked } from '../contract/operations.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { mintCredential } from '../crypto/credentials.ts';
import { agentOfId, isMinted, mintAgentsId } from '../crypto/ids.ts';
import { mintRunId } from '../crypto/run-ids.ts';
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
  const { lineage, named, ...inherited } = await inheritance(call, input);
  const { purpose = inherited.purpose ?? DEFAULT_PURPOSE, parentId = null, cause } = input;
  // The key's own run is named too, or a restart meanwhile would put the old run's lineage into the new one.
  const runIds = named.concat(caller.runId ?? []);
  const joining = runIds.length > 0 ? { runIds, purpose } : undefined;
  const createdMs = Date.now();
  const expiresMs = Math.min(createdMs + millis(input.ttlSeconds), caller.expiresMs ?? Infinity);

  const ancestry = ancestryFrom(lineage);
  await prove(objects, lineage, expiresMs);

  const id = mintAgentsId('turn', agent);
  const { token, hash } = mintCredential(env, { kind: 'turn', workspace: objects.workspace, agent });
  const turn = {
    id,
    hash,
    keyId,
    purpose,
    parentId,
    cause,
    isRoot: !joining,
    ancestry,
    createdMs,
    expiresMs,
  };
  for (let tries = 0; tries < SNAPSHOT_TRIES; tries++) {
    const { snapshot, revision, runId } = await takeSnapshot(objects, caller, input.grantIds, joining);
    const traceId = runId ?? runIds[0] ?? mintRunId(objects.workspace, agent, 'listed');
    // Worked out before the turn is stored, so that a failure here spends no pause.
    const reach = await reachOf(objects, { snapshot: readSnapshot(snapshot, hash), purpose });
    const opened = await objects
      .agent(agent)
      .openTurn({ ...turn, traceId, revision }, snapshot, input.resume, { ...audit, turnId: id, traceId });
    if (opened) return { ...opened, token, reach };
  }
  return unresolved('authority_unresolved');
};

interface Inheritance {
  purpose?: string;
  /** The runs that it names. The first takes precedence. */
  named: string[];
  lineage: Lineage;
}

/** What a new turn takes from the turn that spawned its agent, the pause that it resumes, and its parent or its cause. */
async function inheritance(
  call: Call<'key'>,
  { parentId, resume, cause }: Checked<'openTurn'>,
): Promise<Inheritance> {
  const { objects, caller } = call;
  if (cause && (parentId ?? resume) !== undefined)
    refuseField('cause', 'must not be given with parentId or resume');
  // A cause passes on no ancestry, so a conversation can go back and forth without limit.
  if (cause) return { named: [await runOfCause(call, cause)], lineage: { kept: caller.ancestry, fresh: [] } };

  const pause = resume === undefined ? undefined : await objects.agent(caller.agent).getPause(resume);
  const [kept, named] = [[...caller.ancestry, ...(pause?.ancestry ?? [])], pause ? [pause.traceId] : []];
  if (parentId === undefined) return { purpose: pause?.purpose, named, lineage: { kept, fresh: [] } };

  const holder = agentOfId('turn', parentId);
  const parent =
    holder && (await orUnresolved('lineage_unresolved', live(objects).agent(holder).findOpenTurn(parentId)));
  // guard: parent-must-be-open
  if (!parent) return refuse('lineage_unprovable', 'The parent is not an open turn of this workspace.');
  // guard: child-inherits-its-parents-reads
  const theirs = lineageOf({ ...parent, bare: false });
  return {
    purpose: pause?.purpose,
    named: [...named, parent.traceId],
    lineage: { ...theirs, kept: [...kept, ...theirs.kept] },
  };
}

async function runOfCause(
  { objects, caller }: Call<'key'>,
  { sessionId, messageId }: NonNullable<Checked<'openTurn'>['cause']>,
): Promise<string> {
  if (!isMinted('ses', sessionId)) refuse(UNKNOWN_CAUSE);
  const finding = orUnresolved(
    'lineage_unresolved',
    live(objects).session(sessionId).findCause(caller.agent, messageId),
  );
  const { traceId } = await finding.catch((thrown: unknown) => {
    if (asFailure(thrown).error.code === 'not_found') refuse(UNKNOWN_CAUSE);
    throw thrown;
  });
  return traceId;
}

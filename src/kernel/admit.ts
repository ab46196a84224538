import * as z from 'zod';
import type { Identity } from '../../durable-objects/authority/access.ts';
import type { Admission } from '../../durable-objects/authority/authority.ts';
import type { Env } from '../../durable-objects/env.ts';
import { DEADLINES_MS, type Objects } from '../../durable-objects/objects.ts';
import type { AuditContext } from '../contract/events.ts';
import { Purpose } from '../contract/fields.ts';
import { DEFAULT_PURPOSE } from '../contract/grants.ts';
import { LIMITS } from '../contract/limits.ts';
import { type Role, validate } from '../contract/operation.ts';
import { refuse, unwrap } from '../contract/refusals.ts';
import { type Credential, isSameSecret, readCredential } from '../crypto/credentials.ts';
import { mintAgentsId, randomHex } from '../crypto/ids.ts';
import type { Caller } from './call.ts';
import { prove } from './lineage.ts';
import { knownSnapshot, readSnapshot } from './snapshots.ts';
import { orUnresolved, unresolved } from './unresolved.ts';

export type Presented = Credential | { kind: 'admin'; workspace: ''; agent: '' };

/** What each kind of credential can serve as. */
const SERVES: Record<Presented['kind'], Role[]> = {
  admin: ['admin'],
  owner: ['owner'],
  agent: ['key', 'turn', 'device'],
  turn: ['turn'],
  device: ['device'],
};

const NAMES: Record<Presented['kind'], string> = {
  admin: 'the admin key',
  owner: 'an owner key',
  agent: 'an agent key',
  turn: 'a turn token',
  device: 'a device token',
};

const PurposeHeader = z.object({ 'Leasehold-Purpose': Purpose.default(DEFAULT_PURPOSE) });

/** Recognises a credential that this deployment made. It touches no object. */
export function recognise(env: Env, token: string | undefined): Presented {
  if (!token) return refuse('invalid_credential', 'The request has no credential.');
  const credential = readCredential(env, token);
  if (credential) return credential;
  if (env.ADMIN_KEY && isSameSecret(token, env.ADMIN_KEY)) return { kind: 'admin', workspace: '', agent: '' };
  return refuse('invalid_credential', 'The credential was not made by this deployment.');
}

export function roleOf({ kind }: Presented, who: readonly Role[]): Role {
  const role = who.find((each) => SERVES[kind].includes(each));
  if (role) return role;
  const accepted = (Object.keys(SERVES) as Presented['kind'][]).filter((each) =>
    SERVES[each].some((served) => who.includes(served)),
  );
  return refuse(
    'wrong_credential',
    `This takes ${accepted.map((each) => NAMES[each]).join(' or ')}, not ${NAMES[kind]}.`,
    { accepted },
  );
}

/** Asks the object that stores a credential's hash whether it is still good, and notes who is calling. */
export async function admit(
  objects: Objects,
  credential: Presented,
  role: Role,
  purpose: string | undefined,
  audit: AuditContext,
): Promise<Caller> {
  if (credential.kind === 'admin') return { role: 'admin' };
  const { kind, agent, hash } = credential;
  // The inbox checks a device token in the very call that serves it.
  if (kind === 'device') return { role: 'device', agent, proof: { tokenHash: hash } };
  if (kind === 'turn') return admitTurn(objects, credential, audit);
  if (kind === 'owner')
    return { role: 'owner', keyId: noted(await objects.authority.authenticate(hash), audit).keyId };

  await orUnresolved('authority_unresolved', objects.agent(agent).admitKey(hash, audit));
  if (role === 'turn') return admitBareKey(objects, credential, purpose, audit);
  const identity = noted(
    await orUnresolved('authority_unresolved', live(objects).authority.authenticate(hash)),
    audit,
  );
  const { keyId, device, expiresMs } = identity;
  return role === 'key'
    ? { role, agent, hash, ...identity }
    : { role: 'device', agent, proof: { keyId, device, expiresMs } };
}

/** The objects, for a check that must not keep a request waiting. */
export const live = (objects: Objects): Objects => objects.within(DEADLINES_MS.liveCheck);

export const takeSnapshot = (
  objects: Objects,
  { agent, hash }: Pick<Credential, 'agent' | 'hash'>,
  grantIds?: string[],
): Promise<Admission> =>
  orUnresolved('authority_unresolved', live(objects).authority.admit(agent, hash, grantIds));

function noted<Answer extends Identity>(identity: Answer | undefined, audit: AuditContext): Answer {
  if (typeof identity?.keyId !== 'string') return unresolved('authority_unresolved');
  audit.keyId = identity.keyId;
  return identity;
}

async function admitTurn(
  objects: Objects,
  { agent, hash }: Credential,
  audit: AuditContext,
): Promise<Caller> {
  const known = knownSnapshot(hash);
  const turn = await orUnresolved(
    'authority_unresolved',
    objects.agent(agent).admitTurn(hash, known?.digest, audit),
  );
  const { id, keyId, purpose, traceId, expiresMs, ancestry, captured } = turn;
  Object.assign(audit, { keyId, turnId: id, traceId });
  const snapshot = known?.digest === turn.snapshotDigest ? known.snapshot : readSnapshot(turn.snapshot, hash);
  return {
    role: 'turn',
    id,
    agent,
    keyId,
    purpose,
    traceId,
    expiresMs,
    snapshot,
    bare: false,
    ancestry,
    captured,
  };
}

async function admitBareKey(
  objects: Objects,
  credential: Credential,
  header: string | undefined,
  audit: AuditContext,
): Promise<Caller> {
  const { agent } = credential;
  const { keyId, ancestry, snapshot } = noted(await takeSnapshot(objects, credential), audit);
  const [id, traceId] = [mintAgentsId('turn', agent), randomHex()];
  Object.assign(audit, { turnId: id, traceId });
  const { 'Leasehold-Purpose': purpose } = unwrap(validate(PurposeHeader, { 'Leasehold-Purpose': header }));
  // A spawned agent cannot shed its ancestry by leaving out the turn. This one proof serves the whole request.
  await prove(objects, { kept: ancestry, fresh: [] });
  const expiresMs = Date.now() + LIMITS.turnSeconds.default * 1000;
  return {
    role: 'turn',
    id,
    agent,
    keyId,
    purpose,
    traceId,
    expiresMs,
    snapshot: readSnapshot(snapshot),
    bare: true,
    ancestry,
    captured: false,
  };
}

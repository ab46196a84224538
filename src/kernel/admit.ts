import * as z from 'zod';
import type { CopyWanted } from '../../durable-objects/agent/protocol.ts';
import type { Admission, Identity, Joining } from '../../durable-objects/authority/protocol.ts';
import type { Env } from '../../durable-objects/env.ts';
import type { Objects } from '../../durable-objects/objects.ts';
import { Purpose } from '../contract/fields.ts';
import { DEFAULT_PURPOSE } from '../contract/grants.ts';
import { LIMITS } from '../contract/limits.ts';
import { type CallerKind, validate } from '../contract/operation.ts';
import { refuse, unwrap } from '../contract/refusals.ts';
import { roleRefusal, type RoleRule, rolesFor } from '../contract/roles.ts';
import { type Credential, readCredential } from '../crypto/credentials.ts';
import { mintAgentsId } from '../crypto/ids.ts';
import { mintRunId } from '../crypto/run-ids.ts';
import { isSameSecret } from '../crypto/tags.ts';
import { about, type ActiveTurn, type Call, type Caller, type Presented, type Unadmitted } from './call.ts';
import { live, orUnresolved, unresolved } from './failures.ts';
import { prove } from './lineage.ts';
import { endpointOf, isWithin } from './sign-in/endpoints.ts';
import { knownSnapshot, readSnapshot } from './snapshots.ts';

/** What each kind of credential is called, and what it can serve as. */
const KINDS: Record<Presented['kind'], { name: string; serves: CallerKind[] }> = {
  admin: { name: 'the admin key', serves: ['admin'] },
  owner: { name: 'an owner key', serves: ['owner'] },
  agent: { name: 'an agent key', serves: ['key', 'turn', 'device'] },
  turn: { name: 'a turn token', serves: ['turn'] },
  device: { name: 'a device token', serves: ['device'] },
};

const PurposeHeader = z.object({ 'Leasehold-Purpose': Purpose.default(DEFAULT_PURPOSE) });

/** From here on an access token is its connection's key. `mcpUrl` is the request's, if it came to an MCP endpoint. */
function checkAccess({ endpoint, expiresMs }: NonNullable<Credential['access']>, mcpUrl = ''): void {
  // guard: access-token-expires
  if (expiresMs <= Date.now()) refuse('invalid_credential', 'The access token has expired.');
  // guard: access-token-has-one-endpoint
  if (!isWithin(endpointOf(mcpUrl), endpoint))
    refuse('invalid_credential', `The access token works only at ${endpoint}.`);
}

/** Recognises a credential that this deployment made. It touches no object. */
export function recognise(env: Env, token: string | undefined, mcpUrl?: string): Presented {
  if (!token) return refuse('invalid_credential', 'The request has no credential.');
  const credential = readCredential(env, token);
  if (credential?.access) checkAccess(credential.access, mcpUrl);
  if (credential) return credential;
  if (env.ADMIN_KEY && isSameSecret(token, env.ADMIN_KEY)) return { kind: 'admin', workspace: '', agent: '' };
  return refuse('invalid_credential', 'The credential was not made by this deployment.');
}

export function callerKindOf({ kind }: Presented, who: readonly CallerKind[]): CallerKind {
  const served = who.find((each) => KINDS[kind].serves.includes(each));
  if (served) return served;
  const others = Object.entries(KINDS).filter(([, { serves }]) => serves.some((each) => who.includes(each)));
  const message = `This takes ${others.map(([, { name }]) => name).join(' or ')}, not ${KINDS[kind].name}.`;
  return refuse('wrong_credential', message, { accepted: others.map(([other]) => other) });
}

export function requireRole({ caller }: Call, rule: RoleRule, input: unknown): void {
  if (caller.kind !== 'owner') return;
  const needed = rolesFor(rule, input);
  // guard: role-is-checked
  if (!needed.includes(caller.role)) refuse(roleRefusal(caller.role, needed));
}

/** Asks the object that stores a credential's hash whether it is still good, and notes who is calling. */
export async function admit(
  call: Unadmitted,
  as: CallerKind,
  purpose: string | undefined,
  wanted?: CopyWanted,
): Promise<Call> {
  const { objects, credential, audit } = call;
  if (credential.kind === 'admin') return { ...call, caller: { kind: 'admin' } };
  const { kind, agent, hash } = credential;
  // The inbox checks a device token in the very call that serves it.
  if (kind === 'device') return { ...call, caller: { kind, agent, proof: { tokenHash: hash } } };
  if (kind === 'turn') return asTurn(call, await readTurn(call, credential, false, wanted));
  if (kind === 'agent' && as === 'turn') return admitBareKey(call, credential, purpose, wanted);
  if (kind === 'agent')
    await orUnresolved('authority_unresolved', objects.agent(agent).admitKey(hash, audit));

  const identity = await authenticate(objects, credential);
  const { keyId, device, expiresMs } = identity;
  // A shared key that has read something since forgotten takes no mail either.
  if (identity.isShared)
    await about(call, { keyId }, () => prove(objects, { kept: identity.ancestry, fresh: [] }));
  const admitted = (caller: Caller): Call => ({ ...call, caller, audit: { ...audit, keyId } });
  // An authority from before roles names none, and all its owner keys may do everything.
  if (kind === 'owner') return admitted({ kind, keyId, role: identity.role ?? 'owner' });
  return admitted(
    as === 'key'
      ? { kind: as, agent, hash, ...identity }
      : { kind: 'device', agent, proof: { keyId, device, expiresMs } },
  );
}

const identified = <Answer extends Identity>(answer: Answer | undefined): Answer =>
  typeof answer?.keyId === 'string' ? answer : unresolved('authority_unresolved');

export const authenticate = (
  objects: Objects,
  { kind, hash }: Credential,
  runId?: string,
): Promise<Identity> =>
  (kind === 'owner'
    ? objects.authority.authenticate(hash, undefined, { checksRoles: true })
    : orUnresolved('authority_unresolved', live(objects).authority.authenticate(hash, runId))
  ).then(identified);

export const takeSnapshot = (
  objects: Objects,
  { agent, hash }: Pick<Credential, 'agent' | 'hash'>,
  grantIds?: string[],
  joining?: Joining,
): Promise<Admission> =>
  orUnresolved('authority_unresolved', live(objects).authority.admit(agent, hash, grantIds, joining)).then(
    identified,
  );

export async function readTurn(
  { objects, audit }: Unadmitted,
  { agent, hash }: Credential,
  isAgain = false,
  wanted?: CopyWanted,
): Promise<ActiveTurn> {
  const known = knownSnapshot(hash);
  const turn = await orUnresolved(
    'authority_unresolved',
    objects.agent(agent).admitTurn(hash, known?.digest, audit, isAgain, wanted),
  );
  const snapshot = known?.digest === turn.snapshotDigest ? known.snapshot : readSnapshot(turn.snapshot, hash);
  return { ...turn, agent, snapshot, bare: false };
}

function asTurn(call: Unadmitted, turn: ActiveTurn): Call<'turn'> {
  const { id: turnId, keyId, traceId } = turn;
  return { ...call, caller: { kind: 'turn', ...turn }, audit: { ...call.audit, keyId, turnId, traceId } };
}

async function admitBareKey(
  call: Unadmitted,
  credential: Credential,
  header: string | undefined,
  wanted: CopyWanted | undefined,
): Promise<Call> {
  const { agent, hash } = credential;
  const known = knownSnapshot(hash);
  const admitting = call.objects
    .agent(agent)
    .admitKey(hash, call.audit, { wanted, knownDigest: known?.digest });
  const { admission: copy, upstream } = (await orUnresolved('authority_unresolved', admitting)) ?? {};
  const { keyId, ancestry, snapshot, revision, runId } =
    copy ?? (await takeSnapshot(call.objects, credential));
  const [id, traceId] = [
    mintAgentsId('turn', agent),
    runId ?? mintRunId(call.objects.workspace, agent, 'request'),
  ];
  return about(call, { keyId, turnId: id, traceId }, async () => {
    const { 'Leasehold-Purpose': purpose } = unwrap(validate(PurposeHeader, { 'Leasehold-Purpose': header }));
    // A spawned agent cannot shed its ancestry by leaving out the turn. This one proof serves the whole request.
    await prove(call.objects, { kept: ancestry, fresh: [] });
    const expiresMs = Date.now() + LIMITS.turnSeconds.default * 1000;
    const turn = { id, agent, keyId, purpose, traceId, expiresMs, ancestry, revision, captured: false };
    return asTurn(call, {
      ...turn,
      snapshot:
        known && known.digest === copy?.snapshotDigest ? known.snapshot : readSnapshot(snapshot, hash),
      bare: true,
      isCopy: copy !== undefined,
      upstream,
      isOwnRun: runId === undefined,
    });
  });
}

/** For a request that its copy does not plainly allow. From here on it has all the grants that its agent holds now. */
export async function replaceCopy({ objects, credential, caller }: Call<'turn'>): Promise<void> {
  if (!caller.isCopy || credential.kind === 'admin') return;
  const { snapshot, revision } = await takeSnapshot(objects, credential);
  Object.assign(caller, { snapshot: readSnapshot(snapshot, credential.hash), revision, isCopy: false });
}

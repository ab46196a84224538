import type { Env } from '../../durable-objects/env.ts';
import type { Identity } from '../../durable-objects/authority/access.ts';
import type { By } from '../../durable-objects/authority/books.ts';
import type { Proof } from '../../durable-objects/inbox/devices.ts';
import type { Objects } from '../../durable-objects/objects.ts';
import type { Snapshot } from '../authority/snapshot.ts';
import type { AuditContext } from '../contract/events.ts';
import type { Role } from '../contract/operation.ts';
import type { Checked, OperationName, Operations, Output } from '../contract/operations.ts';

/** The authority lease under which a request runs. */
export interface ActiveTurn {
  id: string;
  agent: string;
  keyId: string;
  purpose: string;
  traceId: string;
  expiresMs: number;
  snapshot: Snapshot;
  /** A request with a bare agent key: a turn of its own, which is stored nowhere and ends with the request. */
  bare: boolean;
  /** The ids of the turns that it descends from. */
  ancestry: string[];
  /** Whether it has read a file itself. */
  captured: boolean;
}

interface Callers {
  admin: { role: 'admin' };
  owner: { role: 'owner'; keyId: string };
  key: { role: 'key'; agent: string; hash: string } & Identity;
  turn: { role: 'turn' } & ActiveTurn;
  device: { role: 'device'; agent: string; proof: Proof };
}

export type Caller = Callers[Role];

/** One admitted request. */
export interface Call<Who extends Role = Role> {
  env: Env;
  /** The objects of the caller's workspace. */
  objects: Objects;
  caller: Callers[Who];
  /** Filled in as the request goes along, so that a refusal at any point is recorded with all that was known. */
  audit: AuditContext;
  /** Fires if the caller goes away. */
  signal?: AbortSignal;
}

/** A use case. It answers, or throws `Refused`. */
export type Handler<Name extends OperationName> = (
  call: Call<Operations[Name]['who'][number]>,
  input: Checked<Name>,
) => Promise<Output<Name>>;

export type Handlers<Group> = { [Name in keyof Group & OperationName]: Handler<Name> };

export const isTurn = (call: Call): call is Call<'turn'> => call.caller.role === 'turn';

/** The agent that is calling, or undefined for an owner. */
export const agentOf = (call: Call<'owner' | 'turn'>): string | undefined =>
  isTurn(call) ? call.caller.agent : undefined;

/** Who a change is made for, so that the object can check them again in the transaction that makes it. */
export const by = (call: Call<'owner' | 'turn'>): By => ({
  actor: { keyId: call.caller.keyId, agent: agentOf(call) ?? null },
  audit: call.audit,
});

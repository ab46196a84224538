import type { By, Identity, StoredUpstream } from '../../durable-objects/authority/protocol.ts';
import type { Env } from '../../durable-objects/env.ts';
import type { Proof } from '../../durable-objects/inbox/protocol.ts';
import type { Objects } from '../../durable-objects/objects.ts';
import type { Snapshot } from '../authority/snapshot.ts';
import type { AuditContext } from '../contract/audit-context.ts';
import type { CallerKind } from '../contract/operation.ts';
import type { Checked, Operations, Output } from '../contract/operations.ts';
import { Refused } from '../contract/refusals.ts';
import type { Role } from '../contract/roles.ts';
import type { Credential } from '../crypto/credentials.ts';
import type { JsonObject } from '../upstream/json.ts';
import type { Progress, ServerRequest } from '../upstream/listener.ts';
import { failureOf } from './failures.ts';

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
  /** The authority's, when the snapshot was taken. */
  revision: number;
  /** Set for a request with a bare key that begins a run, which then has nothing else of that key's. */
  isOwnRun?: boolean;
  /** Set while its snapshot is the agent's copy, which may lack a new grant and so can only allow. */
  isCopy?: boolean;
  /** The agent's copy of the upstream that the request calls. */
  upstream?: StoredUpstream;
}

/** Who a request has been admitted as. */
export type Caller =
  | { kind: 'admin' }
  | { kind: 'owner'; keyId: string; role: Role }
  | ({ kind: 'key'; agent: string; hash: string } & Identity)
  | ({ kind: 'turn' } & ActiveTurn)
  | { kind: 'device'; agent: string; proof: Proof };

export type Presented = Credential | { kind: 'admin'; workspace: ''; agent: '' };

/** How a request reaches its caller while it is still running. */
export interface Channel {
  onProgress?: (progress: Progress) => void;
  /** Puts an upstream's request to the client, which answers in a request of its own. */
  onQuestion?: (question: ServerRequest) => void;
}

/** What is known of the client of an MCP request. */
export interface McpClient {
  /** Whether it speaks 2026-07-28. */
  isModern: boolean;
  /** Those of its capabilities that can be relayed. */
  capabilities: JsonObject;
  /** Its `Mcp-Session-Id`, which means something only together with its key. */
  sessionId?: string;
  requestId?: unknown;
}

/** A request's admission while it is only assumed. */
export interface Assumed {
  /** Comes before anything that only an admitted request may do. Catching its refusal does not save the try. */
  requireHeld(): void;
  /** Waits for a face's own checks, but not for one that has refused the request. */
  waitFor<T>(face: Promise<T>): Promise<T>;
}

/** One admitted request. */
export interface Call<Who extends CallerKind = CallerKind> extends Channel {
  env: Env;
  /** The objects of the caller's workspace. */
  objects: Objects;
  credential: Presented;
  caller: Caller & { kind: Who };
  audit: AuditContext;
  /** Where the request reached this deployment, if it came over HTTP. */
  url?: string;
  /** Fires if the caller goes away. */
  signal?: AbortSignal;
  client?: McpClient;
  /** Set if its admission was assumed, which `beginCall` then checks. */
  assumption?: Assumed;
}

export type Unadmitted = Omit<Call, 'caller'>;

/** A use case. It answers, or throws `Refused`. */
export type Handler<Name extends keyof Operations> = (
  call: Call<Operations[Name]['who'][number]>,
  input: Checked<Name>,
) => Promise<Output<Name>>;

export type Handlers<Group> = { [Name in keyof Group & keyof Operations]: Handler<Name> };

/** Goes on with more known of a request. A refusal takes that with it, to be recorded under. */
export async function about<C extends Pick<Call, 'audit'>, T>(
  call: C,
  facts: Partial<AuditContext>,
  work: (call: C) => Promise<T> | T,
): Promise<T> {
  const audit = { ...call.audit, ...facts };
  try {
    return await work({ ...call, audit });
  } catch (thrown) {
    throw new Refused({ audit, ...failureOf(audit.type, thrown) });
  }
}

export const isTurn = (call: Call): call is Call<'turn'> => call.caller.kind === 'turn';

/** The agent that is calling, or undefined for an owner. */
export const agentOf = (call: Call<'owner' | 'turn'>): string | undefined =>
  isTurn(call) ? call.caller.agent : undefined;

/** Who a change is made for, so that the object can check them again in the transaction that makes it. */
export const by = (call: Call<'owner' | 'turn'>): By => ({
  actor: {
    keyId: call.caller.keyId,
    agent: agentOf(call) ?? null,
    runId: isTurn(call) ? call.caller.traceId : undefined,
  },
  audit: call.audit,
});

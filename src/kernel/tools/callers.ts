// How a caller appears to an upstream.
import { settingsOf, type StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import type { CallerClaims } from '../../upstream/identify.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { EVERY_CAPABILITY } from '../../upstream/requests.ts';
import { type ActiveTurn, type Call, isTurn } from '../call.ts';
import { mcpSessionOf } from '../mcp-session.ts';

export type Asking = Call<'owner' | 'turn'>;

/** Whose upstream sessions a call uses: those of an agent in one run, or of a bare key in one MCP session and, if it has one, run. */
export function holderOf(call: Call<'turn'>): string {
  const { bare, isOwnRun, keyId, traceId } = call.caller;
  const key = mcpSessionOf(call) ?? keyId;
  // guard: callers-share-no-session
  return isOwnRun ? key : `${bare ? key : 'run'} ${traceId}`;
}

export const callerClaimsOf = ({ objects, audit }: Call): CallerClaims => ({
  workspaceId: objects.workspace,
  agent: audit.agent ?? null,
  traceId: audit.traceId ?? null,
  grantId: audit.grantId ?? null,
});

/** An upstream's requests are relayed only within one era of MCP. An owner is to see all that any client might. */
export function capabilitiesOf(call: Call, isModern: boolean): JsonObject {
  if (!isTurn(call)) return EVERY_CAPABILITY;
  return call.client?.isModern === isModern ? call.client.capabilities : {};
}

/** Most 2025 servers ask for roots on a stream that Leasehold does not open, and then wait, so those are left out unless wanted. */
export function handshakeCapabilitiesOf(call: Call, upstream: StoredUpstream): JsonObject {
  const { roots, ...others } = capabilitiesOf(call, false);
  return roots && settingsOf(upstream).declareRoots ? { ...others, roots } : others;
}

/** A turn that was limited to other grants is kept from this one's tasks as well. */
export const holds = ({ snapshot }: ActiveTurn, grantId: string): boolean =>
  snapshot.grants.some(({ id }) => id === grantId);

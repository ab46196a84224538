// What belongs to a 2025 client's own MCP session. Nothing is stored for one, so its id lets nobody in.
import type { Operations } from '../contract/operations.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { sha256 } from '../crypto/sha256.ts';
import { sleep } from '../upstream/waiting.ts';
import type { Call, Handlers } from './call.ts';

/** Most requests are over sooner, and so never ask. */
const WATCH_AFTER_MS = 100;
const WATCH_AGAIN_MS = 500;

/** With another key, the same id names another session. */
export function mcpSessionOf({ client, audit }: Call): string | undefined {
  // guard: mcp-session-belongs-to-its-key
  return client?.sessionId && `${audit.keyId} ${client.sessionId}`;
}

/** The name by which a request can be cancelled, if it can. */
export function requestNameOf(call: Call, requestId = call.client?.requestId): string | undefined {
  const session = mcpSessionOf(call);
  return session && sha256(`${session} ${JSON.stringify(requestId)}`);
}

/** Rejects as soon as the request is cancelled or its call is taken back, and with the signal once that ends the watch. */
export async function watchRequest(
  call: Call,
  callId: string | undefined,
  over: AbortSignal,
): Promise<never> {
  const agent = call.objects.agent(call.credential.agent);
  for (let ms = WATCH_AFTER_MS; ; ms = WATCH_AGAIN_MS) {
    await sleep(ms, over);
    const stop = await agent
      .watchRequest(callId, requestNameOf(call))
      .catch((thrown: unknown) => void asFailure(thrown));
    if (stop) refuse(stop);
  }
}

/** For a wait that changes nothing. */
export function cancellable<T>(call: Call, wait: Promise<T>): Promise<T> {
  if (!mcpSessionOf(call)) return wait;
  const over = new AbortController();
  return Promise.race([wait, watchRequest(call, undefined, over.signal)]).finally(() => over.abort());
}

export const mcpSessionHandlers: Handlers<Pick<Operations, 'cancelRequest' | 'endMcpSession'>> = {
  async cancelRequest(call, { requestId }) {
    const name = requestNameOf(call, requestId ?? null);
    if (name) await call.objects.agent(call.caller.agent).cancelRequest(name);
  },

  async endMcpSession(call) {
    const session = mcpSessionOf(call);
    if (session) await call.objects.agent(call.caller.agent).endUpstreamSessions(session);
  },
};

// What a request says of its client. A 2025 client declares its capabilities only once, so its session id carries them.
import { Buffer } from 'node:buffer';
import { randomHex } from '../crypto/ids.ts';
import type { McpClient } from '../kernel/call.ts';
import { type JsonObject, member } from '../upstream/json.ts';
import { CAPABILITIES_KEY, MODERN_VERSION, relayedCapabilities } from '../upstream/requests.ts';

export const SESSION_HEADER = 'mcp-session-id';

/** What MCP has a server assume of a client that names no revision. */
const ASSUMED_VERSION = '2025-03-26';

const SESSION_ID = /^[0-9a-f]{32}\.([\w-]{1,200})$/;

/** The capabilities that a 2026 client declares with each request. A 2025 client's requests have none. */
const declaredIn = (message: unknown): unknown =>
  member(member(member(message, 'params'), '_meta'), CAPABILITIES_KEY);

/** 2025-style tasks are not relayed, and extensions came later. */
function beforeExtensions(declared: unknown): JsonObject {
  const { extensions: _later, ...capabilities } = relayedCapabilities(declared);
  return capabilities;
}

export function mintSessionId(initialize: unknown): string {
  const capabilities = beforeExtensions(member(member(initialize, 'params'), 'capabilities'));
  return `${randomHex()}.${Buffer.from(JSON.stringify(capabilities)).toString('base64url')}`;
}

/** An id that Leasehold cannot have made counts as none. */
function sessionOf(sessionId: string): Pick<McpClient, 'sessionId' | 'capabilities'> {
  try {
    const declared: unknown = JSON.parse(
      Buffer.from(SESSION_ID.exec(sessionId)?.[1] ?? '', 'base64url').toString(),
    );
    return { sessionId, capabilities: beforeExtensions(declared) };
  } catch {
    return { capabilities: {} };
  }
}

export interface Client extends McpClient {
  version: string;
  /** Whether it can be told anything before its answer. */
  takesStream: boolean;
}

export function clientOf(message: unknown, { headers }: Request): Client {
  const [declared, requestId] = [declaredIn(message), member(message, 'id')];
  const takesStream = headers.get('accept')?.toLowerCase().includes('text/event-stream') ?? false;
  if (declared !== undefined)
    return {
      isModern: true,
      version: MODERN_VERSION,
      capabilities: relayedCapabilities(declared),
      takesStream,
    };
  const { sessionId, capabilities } = sessionOf(headers.get(SESSION_HEADER) ?? '');
  const version = headers.get('mcp-protocol-version') ?? ASSUMED_VERSION;
  // A client that connects has no session yet, but what it is greeted with depends on what it declares.
  const isGreeting = member(message, 'method') === 'initialize';
  const usable = isGreeting
    ? beforeExtensions(member(member(message, 'params'), 'capabilities'))
    : capabilities;
  return {
    isModern: false,
    version,
    sessionId,
    requestId,
    capabilities: takesStream ? usable : {},
    takesStream,
  };
}

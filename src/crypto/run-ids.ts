// A run's id leads to the agent that began it, so beginning one writes nothing. It is 32 hex digits, as a W3C trace id is:
// a tag of that agent, a random part, and a check that tells an id of this workspace from a mistyped one.
import { randomHex } from './ids.ts';
import { sha256 } from './sha256.ts';

/** `request` is a run that one request with a bare key began. Nothing lists it unless a turn joins it. */
export type RunKind = 'request' | 'listed';

const KINDS: RunKind[] = ['request', 'listed'];

/** Two agents may share one. */
export const tagOf = (agent: string): string => sha256(agent).slice(0, 8);

const checkOf = (workspace: string, kind: RunKind, body: string): string =>
  sha256(`${workspace} ${kind} ${body}`).slice(0, 8);

export function mintRunId(workspace: string, agent: string, kind: RunKind): string {
  // The end of a UUID is its most random part.
  const body = tagOf(agent) + randomHex().slice(-16);
  return body + checkOf(workspace, kind, body);
}

/** Undefined for an id that this workspace did not make. */
export function readRunId(workspace: string, id: string): { tag: string; kind: RunKind } | undefined {
  const kind = KINDS.find((each) => id.slice(24) === checkOf(workspace, each, id.slice(0, 24)));
  return kind && { tag: id.slice(0, 8), kind };
}

import type { CopyWanted } from '../../durable-objects/agent/protocol.ts';
import type { Operations } from '../contract/operations.ts';
import { UpstreamName } from '../contract/upstreams.ts';
import { member } from '../upstream/json.ts';
import { splitName } from '../upstream/names.ts';

/** These ask one thing of a snapshot, so a copy can answer. Lists and `reach` have to show a grant the moment it is made. */
const SENDS: (keyof Operations)[] = ['send', 'sendBatch', 'request', 'reply'];

/** The copies that a request could be served from, if any. Its input has not been checked yet. */
export function copyWantedBy(operation: keyof Operations, input: unknown): CopyWanted | undefined {
  if (SENDS.includes(operation)) return {};
  const [only, name] = [member(input, 'upstream'), member(input, 'name')];
  const isRetry = (member(input, 'requestState') ?? member(input, 'inputResponses')) !== undefined;
  if (operation !== 'callTool' || typeof name !== 'string' || isRetry) return undefined;
  const { upstream, tool } = only === undefined ? { ...splitName(name) } : { upstream: only, tool: name };
  return { upstream: UpstreamName.safeParse(upstream).data, tool };
}

// What an upstream says during a call. All of it passes the agent's object, which refuses once the call is taken back.
import { seenText } from '../../authority/flow-text.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Origin } from '../../tasks/job.ts';
import { type JsonObject, member } from '../../upstream/json.ts';
import { type Listeners, NOT_RELAYED, type ServerRequest } from '../../upstream/listener.ts';
import { issuedByRequests } from '../../upstream/schemas.ts';
import type { Call } from '../call.ts';
import { mcpSessionOf } from '../mcp-session.ts';
import { capabilitiesOf } from './callers.ts';

/** Past this many, one a second is passed on, since a request may call objects only so often. */
const UNTHROTTLED_PROGRESS = 100;

function isDeclared(capabilities: JsonObject, { method, params }: ServerRequest): boolean {
  const declared = capabilities[method.split('/', 1)[0] ?? ''];
  return method === 'ping' || (params.mode === 'url' ? member(declared, 'url') : declared) !== undefined;
}

/** `allow` starts the upstream's time anew. */
export function listenersOf(
  call: Call<'turn'>,
  callId: string,
  { origin, isModern }: { origin: Origin; isModern: boolean },
  allow: (seconds?: number) => void,
): Listeners {
  const { objects, caller, onProgress, onQuestion } = call;
  const [agent, askedOf] = [objects.agent(caller.agent), mcpSessionOf(call)];
  const heard = { progress: 0, lastMs: 0, questions: 0 };
  const listeners: Listeners = {};
  let seconds: number | undefined;

  if (onProgress)
    listeners.onProgress = async (progress) => {
      allow(seconds);
      if (++heard.progress > UNTHROTTLED_PROGRESS && Date.now() - heard.lastMs < 1000) return;
      heard.lastMs = Date.now();
      // guard: progress-passes-the-agents-object
      await agent.hearDuringCall(callId, seenText(progress.message));
      onProgress(progress);
    };

  if (onQuestion && askedOf && !isModern)
    listeners.onRequest = async (request) => {
      const { id: upstreamsId, method, params } = request;
      if (!isDeclared(capabilitiesOf(call, false), request)) return NOT_RELAYED;
      // A person may be answering, and the upstream is not to blame for that wait.
      if (method !== 'ping') allow((seconds = LIMITS.upstreamSeconds.most));
      const id = `${callId}.${++heard.questions}`;
      const issued = issuedByRequests({ '': request });
      await agent.hearDuringCall(callId, seenText(params), {
        id,
        upstreamsId,
        method,
        askedOf,
        issued,
        origin,
      });
      onQuestion({ id, method, params });
      return undefined;
    };
  return listeners;
}

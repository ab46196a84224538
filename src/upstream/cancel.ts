import { LIMITS } from '../contract/limits.ts';
import { asFailure } from '../contract/refusals.ts';
import { type Connection, isTurnedAway, type UpstreamSession } from './connection.ts';
import type { CallerClaims } from './identify.ts';
import { TASKS_CAPABILITY } from './requests.ts';
import type { RpcAnswer } from './rpc.ts';
import { type Endpoint, type Gateway, talkTo } from './talk.ts';

export const requestCancel = (connection: Connection, taskId: string): Promise<RpcAnswer> =>
  connection.request('tasks/cancel', { taskId }, { capabilities: TASKS_CAPABILITY });

/** What an upstream is told to stop: a task, a request on a session, or a whole session. */
export type Stoppable = { taskId: string } | { session: UpstreamSession; requestId?: string };

/** Refuses unless the upstream answers. Any answer will do, since stopping is never promised. */
export function tellToStop(
  env: Gateway,
  upstream: Endpoint,
  caller: CallerClaims,
  what: Stoppable,
): Promise<unknown> {
  const session = 'session' in what ? what.session : undefined;
  return talkTo(
    env,
    upstream,
    { seconds: LIMITS.upstreamSeconds.listAmongOthers, caller, session },
    async (connection) => {
      if ('taskId' in what) return requestCancel(connection, what.taskId);
      const { requestId } = what;
      if (requestId === undefined) return connection.endSession();
      return connection.notify('notifications/cancelled', { requestId }).catch((thrown: unknown) => {
        // A session that has ended took its requests with it.
        if (!isTurnedAway(asFailure(thrown).error)) throw thrown;
      });
    },
  );
}

import { LIMITS } from '../contract/limits.ts';
import type { Delivery } from '../contract/messages.ts';
import type { Input, Output } from '../contract/operations.ts';
import type { RefusalCode } from '../contract/refusals.ts';
import type { Session } from '../contract/sessions.ts';
import { errorOf, LeaseholdError } from './errors.ts';
import type { OperationMethods } from './operations.ts';
import type { CallOptions } from './options.ts';

const ENDINGS: Partial<Record<Session['status'], RefusalCode>> = {
  revoked: 'route_lease_revoked',
  expired: 'route_lease_expired',
  closed: 'route_lease_closed',
  moved: 'route_moved',
};

/** Sends once, then waits for the reply in as many calls as `waitSeconds` takes, since one call waits a minute at most. */
export async function request(
  methods: Pick<OperationMethods, 'request' | 'getDelivery' | 'getSession'>,
  input: Input<'request'>,
  options?: CallOptions,
): Promise<Output<'request'>> {
  const { waitSeconds = LIMITS.waitSeconds.request } = input;
  const untilMs = Date.now() + 1000 * waitSeconds;
  const leftSeconds = (): number => Math.min((untilMs - Date.now()) / 1000, LIMITS.waitSeconds.most);
  const isLong = waitSeconds > LIMITS.waitSeconds.most;
  let answer = await methods.request(
    isLong ? { ...input, waitSeconds: LIMITS.waitSeconds.most } : input,
    options,
  );
  // A null state means that the service's own wait broke off early.
  if (!isLong && answer.state !== null) return answer;

  const { sessionId, messageId } = answer;
  try {
    while (!answer.reply && answer.state !== 'failed') {
      const left = leftSeconds();
      if (!(left > 0)) break;
      const wait = { sessionId, messageId, until: 'reply', waitSeconds: left } as const;
      const delivery = await methods.getDelivery(wait, options);
      const ending = await endingOf(delivery, () => methods.getSession({ id: sessionId }, options));
      if (ending) throw errorOf(ending, 'The session ended before a reply came.');
      const { state, reply } = delivery;
      answer = { ...answer, state, reply: reply && { payload: reply.payload } };
    }
    return answer;
  } catch (thrown) {
    // The message was accepted, so the caller needs its ids to look for the reply later.
    if (thrown instanceof LeaseholdError) Object.assign(thrown.details, { sessionId, messageId });
    throw thrown;
  }
}

/** A finished message can still be answered, so for one of those only its session can say that no reply will come. */
async function endingOf(
  { state, reason, reply }: Delivery,
  getSession: () => Promise<Session>,
): Promise<RefusalCode | undefined> {
  if (state === 'revoked') return reason as RefusalCode;
  return state === 'runtime_acked' && !reply ? ENDINGS[(await getSession()).status] : undefined;
}

import { expect, test } from 'vitest';
import { Session } from '../../../durable-objects/session/session.ts';
import { take, turnOf, workspace } from '../../support/world.ts';
import { breakMethod, sendMany, sessionStub, stopClock } from '../../transport/support.ts';

test.for([true, false])(
  "an ending counts none of a stopped run's mail (rewritten by then: %s)",
  async (isRewritten) => {
    stopClock();
    const w = await workspace();
    const { alice, turn, device, sessionId } = await w.pair();
    await sendMany(turn, sessionId, 3);
    await take(device, 2);
    await sendMany(await turnOf(alice), sessionId, 4);
    // The session then hears of the stop only with its ending.
    if (!isRewritten) breakMethod(Session, 'stopRun', sessionStub(w, sessionId));
    expect(await w.stopRun({ id: turn.traceId })).toMatchObject({ complete: isRewritten });
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ stopped: 4, exposed: 0, delivered: 2 });
  },
);

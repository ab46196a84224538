import { expect, test } from 'vitest';
import { Session } from '../../../durable-objects/session/session.ts';
import { workspace } from '../../support/world.ts';
import {
  connect,
  eventually,
  gate,
  inboxStub,
  pass,
  SECOND,
  sessionStub,
  stopClock,
} from '../../transport/support.ts';

test('an inbox is not deleted while a push waits for a session', async () => {
  stopClock();
  const w = await workspace();
  const { turn, device, sessionId } = await w.pair();
  const inbox = inboxStub(w) as any;
  await connect(device.token);
  await pass(20 * SECOND, inbox);
  const held = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
  await turn.send({ sessionId, payload: 1 });
  await held.reached();
  const { value: wasDeleted } = await inbox.deleteForGood();
  held.open();
  expect(wasDeleted).toBe(false);
  await eventually(async () => expect((await inbox.deleteForGood()).value).toBe(true));
});

import { expect, test } from 'vitest';
import { Session } from '../../../durable-objects/session/session.ts';
import { stubOf } from '../../support/faults.ts';
import { env, workspace } from '../../support/world.ts';
import { eventually, gate, pass, SECOND, sessionStub, stopClock } from '../../transport/support.ts';

test('a directory is not deleted while an earlier try at deleting its sessions waits for an answer', async () => {
  stopClock();
  const w = await workspace();
  const { sessionId } = await w.pair();
  const [directory, session] = [stubOf(env.DIRECTORY, w.id) as any, sessionStub(w, sessionId)];
  await w.revokeSession({ id: sessionId });
  await pass(20 * SECOND, session, directory);

  const held = gate(Session, 'deleteForGood', session, 'before');
  const earlier = Promise.resolve(directory.deleteSessions());
  await held.reached();
  await eventually(async () => expect((await directory.deleteSessions()).value).toBe(true));
  await pass(2 * SECOND, directory);
  const { value: wasDeleted } = await directory.deleteForGood();
  held.open();
  expect(wasDeleted).toBe(false);
  expect((await earlier).value).toBe(true);
  await eventually(async () => expect((await directory.deleteForGood()).value).toBe(true));
});

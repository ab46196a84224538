import { can, deviceOf, sendTo, take, turnOf, type Workspace } from '../../support/world.ts';
import { idOf } from '../../transport/support.ts';

export const RECALLED = { state: 'revoked', reason: 'message_recalled' };
export const SPAWN = can('agents', 'spawn');

export const stop = (w: Workspace, { traceId }: { traceId: string }) => w.stopRun({ id: traceId });

export const causedBy = (message: { sessionId: string; messageId: string }) => ({ cause: idOf(message) });

export const stored = (w: Workspace, message: { sessionId: string; messageId: string }) =>
  w.getDelivery({ ...idOf(message), include: 'payload' });

/** Alice's turn has messaged Bob, who has joined its run and may message Carol. */
export async function chain(w: Workspace) {
  const carol = await w.agent('carol');
  const bob = await w.agent('bob', sendTo('carol'), can('messages/alice', 'reply'), SPAWN);
  const alice = await w.agent('alice', sendTo('bob'), can('files', 'read'));
  const [bobs, carols] = [await deviceOf(bob), await deviceOf(carol)];
  const first = await turnOf(alice);
  await first.send({ to: 'bob', payload: 'begin' });
  const [handed] = await take(bobs, 1, { ackSeconds: 3600 });
  return {
    alice,
    bob,
    carol,
    bobs,
    carols,
    first,
    handed: handed!,
    second: await turnOf(bob, causedBy(handed!)),
  };
}

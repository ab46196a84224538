import { expect, test } from 'vitest';
import { Session } from '../../durable-objects/session/session.ts';
import { env, ack, refused, take, workspace } from '../support/world.ts';
import { intercept, ring, skip, stubOf } from '../support/faults.ts';

test('a revoke between two sends of one turn is refused by the route, and the turn goes on', async () => {
  const w = await workspace();
  const { turn, device, sessionId, alice } = await w.pair();
  const other = await w.openSession({ from: 'alice', to: 'bob' });
  expect(await turn.send({ sessionId, payload: 1 })).toMatchObject({
    status: 'accepted',
    grantId: alice.grantId,
  });
  await ack(device, await take(device, 1), 'done');

  expect(await w.revokeSession({ id: sessionId })).toMatchObject({
    complete: true,
    stopped: 0,
    exposed: 0,
    delivered: 1,
  });

  expect(await refused(turn.send({ sessionId, payload: 2 }), 'route_lease_revoked')).toMatchObject({
    kind: 'route',
  });
  expect(await turn.send({ sessionId: other.id, payload: 3 })).toMatchObject({ grantId: alice.grantId });
  expect(await take(device, 1)).toMatchObject([{ payload: 3, sessionId: other.id }]);
});

test('a revoke that cannot reach its session says so, and the alarm finishes it', async () => {
  const w = await workspace();
  const { turn, sessionId } = await w.pair();
  const fault = intercept(Session, 'sync', () => {
    throw new Error('injected');
  });
  expect(await w.revokeSession({ id: sessionId })).toMatchObject({ complete: false });

  fault.mockRestore();
  skip(60_000);
  await ring(stubOf(env.DIRECTORY, w.id));
  await refused(turn.send({ sessionId, payload: 1 }), 'route_lease_revoked');
});

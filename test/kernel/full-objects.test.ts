import { expect, test, vi } from 'vitest';
import { Database } from '../../durable-objects/storage/database.ts';
import { mayCall, refusal, result } from '../mcp/caller.ts';
import { mcp, upstreamOf } from '../mcp/setting.ts';
import { refused, sendTo, workspace } from '../support/world.ts';

test('once objects are full, an agent adds no session and no call, and an owner still acts', async () => {
  const w = await workspace();
  await upstreamOf(w, 'up');
  await w.agent('bob');
  const alice = await w.agent('alice', sendTo('bob'), mayCall('up'));
  result(await mcp(alice).call('up__wipe'));
  vi.spyOn(Database.prototype, 'recentBytes', 'get').mockReturnValue(9e9);
  await refused(alice.openSession({ to: 'bob' }), 'limit_reached');
  refusal(await mcp(alice).call('up__wipe'), 'limit_reached');
  await w.openSession({ from: 'alice', to: 'bob' });
  expect(await w.haltAgent({ id: 'alice' })).toMatchObject({ complete: true });
});

// A workspace with one upstream, which stands behind a fake `fetch`. For tests that need a clock or a fault.
import { vi } from 'vitest';
import type { Env } from '../../durable-objects/env.ts';
import { stubOf } from '../support/faults.ts';
import { env, http, sendTo, workspace } from '../support/world.ts';
import { caller, mayCall, result } from './caller.ts';
import { says, scripted } from './scripted.ts';

export const mcp = ({ token }: { token: string }, overrides: Partial<Env> = {}) =>
  caller((init) => http('/mcp', init, overrides), token);

export async function setting() {
  const w = await workspace();
  const up = scripted();
  const url = `http://127.0.0.1/${w.id}`;
  vi.spyOn(globalThis, 'fetch').mockImplementation(async (target, init) =>
    String(target) === url
      ? up.answer(new Request(url, init as RequestInit))
      : new Response(null, { status: 404 }),
  );
  await w.putUpstream({ name: 'up', url, headers: { 'x-key': 'the-upstream-secret' } });
  const agent = await w.agent('planner', mayCall('up'));
  await w.agent('reviewer');
  await w.grant('planner', [sendTo('reviewer')], { flowCeiling: 'trusted' });
  const client = mcp(agent);
  async function read(text: string) {
    up.tools.read = () => says(text);
    result(await client.call('up__read'));
  }
  const tell = (payload: string) => agent.send({ to: 'reviewer', payload });
  return { w, up, agent, client, read, tell, object: stubOf(env.AGENT, w.id, 'planner') };
}

// A workspace with one upstream, which stands behind a fake `fetch`. For tests that need a clock or a fault.
import { runInDurableObject } from 'cloudflare:test';
import { expect, onTestFinished, vi } from 'vitest';
import type { Env } from '../../durable-objects/env.ts';
import type { Input } from '../../src/client/index.ts';
import { untilAborted } from '../../src/contract/aborting.ts';
import { ring, skip, stubOf } from '../support/faults.ts';
import { env, http, sendTo, type Workspace, workspace } from '../support/world.ts';
import { caller, mayCall, oldCaller, result } from './caller.ts';
import { says, scripted } from './scripted.ts';

type Holder = { token: string };
type Settings = Partial<Input<'putUpstream'>> & { keepsSessions?: boolean };

const FAKE = 'http://127.0.0.1/';
const upstreams = new Map<string, ReturnType<typeof scripted>>();

// For good, since an alarm may still owe an upstream something when its test is over.
const realFetch = fetch;
globalThis.fetch = async (target, init) => {
  if (!String(target).startsWith(FAKE)) return realFetch(target, init);
  const { signal, ...rest } = init as RequestInit & { signal: AbortSignal };
  const answer = upstreams.get(String(target))?.answer(new Request(target as string, rest), signal);
  return answer ? untilAborted(answer, signal) : new Response(null, { status: 404 });
};

export const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 60_000, interval: 10 });

export const mcp = ({ token }: Holder, overrides: Partial<Env> = {}, path = '/mcp') =>
  caller((init) => http(path, init, overrides), token);

export const oldMcp = ({ token }: Holder, capabilities = {}, path = '/mcp') =>
  oldCaller((init) => http(path, init), token, capabilities);

export async function upstreamOf(w: Workspace, name: string, { keepsSessions, ...settings }: Settings = {}) {
  const url = FAKE + crypto.randomUUID();
  const up = scripted({ keepsSessions });
  upstreams.set(url, up);
  onTestFinished(() => {
    upstreams.delete(url);
    // A call that was left running would go on calling its agent's object through later tests.
    for (const call of up.running) call.drop();
  });
  await w.putUpstream({ name, url, ...settings });
  return Object.assign(up, { url });
}

export async function setting(settings: Settings = {}) {
  const w = await workspace();
  const up = await upstreamOf(w, 'up', { headers: { 'x-key': 'the-upstream-secret' }, ...settings });
  const agent = await w.agent('planner', mayCall('up'));
  await w.agent('reviewer');
  await w.grant('planner', [sendTo('reviewer')], { flowCeiling: 'trusted' });
  const client = mcp(agent);
  const objectOf = (id = 'planner') => stubOf(env.AGENT, w.id, id);

  return {
    w,
    up,
    agent,
    client,
    object: objectOf(),
    objectOf,
    tell: (payload: string) => agent.send({ to: 'reviewer', payload }),

    async read(text: string) {
      up.tools.read = () => says(text);
      result(await client.call('up__read'));
    },

    /** Waits until a request that the upstream holds is running there. */
    async begin(request: () => Promise<any>) {
      up.tools.slow = up.hold;
      const count = up.running.length;
      const answer = request();
      await eventually(() => expect(up.running.length).toBeGreaterThan(count));
      return { ...up.running[count]!, answer };
    },

    /** An agent with a budget of its own. */
    async spender(capabilities = [mayCall('up')] as Parameters<typeof w.grant>[1], constraints = {}) {
      const clerk = await w.agent('clerk');
      const { id } = await w.grant('clerk', capabilities, { budget: 100, ...constraints });
      const spent = async () => 100 - (await w.getGrant({ id })).remaining.budget!;
      return Object.assign(clerk, { grantId: id, spent });
    },

    restart: (id?: string) =>
      runInDurableObject(objectOf(id), (_, state) => state.abort('a restart')).catch(() => undefined),

    /** The events of a type, once all that these agents and the authority have recorded is in the log. */
    async logged(type: any, ...agents: string[]) {
      skip(2000);
      for (const object of [stubOf(env.AUTHORITY, w.id), ...agents.map(objectOf)]) await ring(object);
      return (await w.listAudit({ type })).items;
    },
  };
}

export type Setting = Awaited<ReturnType<typeof setting>>;

// The local runtime has no jurisdictions, so namespaces that know them stand in for the platform's.
import { runInDurableObject } from 'cloudflare:test';
import { expect, test } from 'vitest';
import type { Env } from '../../durable-objects/env.ts';
import { Session } from '../../durable-objects/session/session.ts';
import { as, env, http, refused, workspace } from '../support/world.ts';
import { sessionStub } from '../transport/support.ts';

/** A new deployment whose real objects are in `home`. Anywhere else, a name leads to another, empty object. */
function deployment(home: string) {
  const own = crypto.randomUUID();
  const reached = new Set<string>();
  const namespaces = Object.entries(env).filter(([, value]) => typeof value?.getByName === 'function');
  const standIns = namespaces.map(([binding, real]) => {
    const within = (where: string) => ({
      getByName(name: string) {
        reached.add(`${binding} in ${where || 'none'}`);
        return real.getByName(where === home && binding !== 'REGISTRY' ? name : `${name}-${own}-${where}`);
      },
    });
    return [binding, { ...within(''), jurisdiction: within }];
  });
  const bindings = Object.fromEntries(standIns);
  const under = (JURISDICTION: string | undefined) => {
    const overrides: Partial<Env> = { ...bindings, JURISDICTION };
    const client = (token: string) => as(token, { overrides });
    return { as: client, admin: client(env.ADMIN_KEY!), health: () => http('/health', {}, overrides) };
  };
  return { under, reached, bindings };
}

async function populate({ admin, as }: ReturnType<ReturnType<typeof deployment>['under']>) {
  const { ownerKey } = await admin.createWorkspace({ name: 'test' });
  const { key } = await as(ownerKey).createAgent({ id: 'alice' });
  return { ownerKey, key, turn: await as(key).openTurn(), device: await as(key).registerDevice() };
}

test('with a jurisdiction, only the record of the setting is outside it', async () => {
  const { under, reached } = deployment('eu');
  const eu = under('eu');
  const { ownerKey, device } = await populate(eu);
  await eu.as(ownerKey).putFile({ path: 'a.txt', content: 'a' });
  await eu.as(ownerKey).listAudit();
  (await eu.as(device.token).openSocket()).close();
  expect(reached).toContain('INBOX in eu');
  expect([...reached].filter((each) => !each.endsWith('in eu'))).toEqual(['REGISTRY in none']);
});

test.for([
  ['eu', 'us', 'Set it to "eu" again'],
  ['eu', undefined, 'Set it to "eu" again'],
  [undefined, 'eu', 'Remove it'],
] as const)(
  'a change from %s to %s is named to every caller, and can be undone',
  async ([first, second, remedy]) => {
    const { under } = deployment(first ?? '');
    const [before, after] = [under(first), under(second)];
    // Until there is a workspace, any setting will do.
    expect((await after.admin.listWorkspaces()).items).toEqual([]);
    const { ownerKey, key, turn, device } = await populate(before);
    const calls = (now: typeof before) => [
      () => now.admin.listWorkspaces(),
      () => now.admin.createWorkspace({ name: 'second' }),
      () => now.as(ownerKey).listAgents(),
      () => now.as(key).openTurn(),
      () => now.as(turn.token).getReach(),
      () => now.as(device.token).receive(),
    ];
    for (const call of calls(after))
      expect((await refused(call(), 'not_configured')).message).toContain(remedy);
    expect([(await after.health()).status, (await before.health()).status]).toEqual([503, 200]);
    for (const call of calls(before)) await call();
  },
);

test('a deployment from before the setting counts as having none', async () => {
  const { under, bindings } = deployment('');
  await bindings.REGISTRY.getByName('registry').add({
    id: 'ws_old',
    name: 'old',
    createdAt: new Date().toISOString(),
  });
  await refused(under('eu').admin.createWorkspace({ name: 'new' }), 'not_configured');
});

test('an object that wakes under a changed setting still reaches its own neighbours', async () => {
  const w = await workspace();
  const { sessionId } = await w.pair();
  const { bindings } = deployment('');
  const sessions = await runInDurableObject(sessionStub(w, sessionId), (_, state) => {
    const woken: any = new Session(state, { ...env, ...bindings, JURISDICTION: 'eu' });
    return woken.objects.directory.recentSessions({ from: 'alice', to: 'bob' }).catch(() => []);
  });
  expect(sessions).toContain(sessionId);
});

test.for([{ JURISDICTION: 'europe' }, { OBJECT_GB: '11' }, { OBJECT_GB: 'one' }])(
  '%j is refused by name',
  async (overrides) => {
    expect(await (await http('/health', {}, overrides)).json()).toMatchObject({
      error: { code: 'not_configured', details: { missing: Object.keys(overrides) } },
    });
  },
);

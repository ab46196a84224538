// Deleting a workspace that has ties to the outside: webhooks, a signed-in upstream, approvals and connections.
import { expect, test } from 'vitest';
import { mayCall, result } from '../../mcp/caller.ts';
import { ASK, asked } from '../../mcp/policy/setting.ts';
import { mcp } from '../../mcp/setting.ts';
import { ping, registered } from '../../oauth/client.ts';
import { stubOf } from '../../support/faults.ts';
import { env, refused, workspace, type Workspace } from '../../support/world.ts';
import { DAY, eventually, pass, SECOND, stopClock } from '../../transport/support.ts';
import { comeBack, leave, protectedSetting } from '../../upstream/login/setting.ts';
import { held, hookOf, useEndpoints } from '../../webhooks/endpoint.ts';
import { admin, authorityStub, isEmpty, objectsOf, ringLater } from './support.ts';

useEndpoints();

const DELETION = { types: ['workspace.delete'] };
const remove = async (w: Workspace) =>
  (await admin().deleteWorkspace({ id: w.id, confirm: 'test' })).complete;

async function removeWholly(w: Workspace, stubs: DurableObjectStub[]) {
  for (let tries = 0; tries < 10 && !(await remove(w)); tries++) await pass(2 * SECOND, ...stubs);
  expect(await remove(w)).toBe(true);
}

test('a deletion ends them all, tells the webhooks that answer, and none makes an object again', async () => {
  stopClock();
  const { w, agent, client, issuer, up, signIn, link, login, spender } = await protectedSetting();
  await signIn();
  result(await client.call('up__job'));
  const [sound, dead] = [await hookOf(w, undefined, DELETION), await hookOf(w, () => 500, DELETION)];
  const clerk = await spender([mayCall('up')], { rules: [ASK] });
  const approval = asked(await mcp(clerk).call('up__echo', {}));
  const desk = await registered();
  const [tokens, code] = [await desk.signIn(agent), await desk.code(agent)];
  const left = await leave(await link());
  const stubs = [await login(), ...objectsOf(w, ['planner', 'reviewer', 'clerk'])];
  async function tryAll() {
    await refused(w.approveCall({ id: approval }), 'invalid_credential');
    expect(await ping(tokens)).toBe(401);
    expect([await desk.refresh(tokens), await desk.redeem(code)]).toMatchObject([
      { error: 'invalid_grant' },
      { error: 'invalid_grant' },
    ]);
    expect((await desk.revoke(tokens.refresh_token)).status).toBe(200);
  }

  await remove(w);
  await tryAll();
  await removeWholly(w, stubs);
  expect(sound.attempts.map(({ body }) => body.text)).toEqual(['The workspace is being deleted.']);
  expect(up.heard('tasks/cancel')).toHaveLength(1);

  const attempts = dead.attempts.length;
  await pass(DAY + SECOND, ...stubs);
  await tryAll();
  expect((await comeBack(left)).status).toBe(404);
  expect([issuer.access.size, issuer.refresh.size, dead.attempts.length]).toEqual([0, 0, attempts]);
  expect(await Promise.all(stubs.map(isEmpty))).toEqual(stubs.map(() => true));
});

test('a webhook hears of the deletion of a workspace that has nothing to wait for', async () => {
  stopClock();
  const w = await workspace();
  const hook = await hookOf(w, undefined, DELETION);
  await removeWholly(w, objectsOf(w, []));
  expect(hook.attempts).toHaveLength(1);
});

test("a webhook's backlog holds a deletion up for a minute at most", async () => {
  stopClock();
  const w = await workspace();
  const slow = held();
  const hook = await hookOf(w, slow.answer, { types: ['webhook.create', 'workspace.delete'] });
  await remove(w);
  await ringLater(2 * SECOND, authorityStub(w));
  const posting = pass(0, stubOf(env.LEDGER, w.id));
  await eventually(() => expect(hook.attempts).toHaveLength(1));
  expect(await remove(w)).toBe(false);
  await pass(61 * SECOND);
  await remove(w);
  slow.release(204);
  await posting;
  await eventually(async () => expect(await remove(w)).toBe(true));
  expect(hook.attempts).toHaveLength(1);
});

import { expect, test } from 'vitest';
import { workspaces } from './terminal.ts';

const workspace = workspaces();

test('a leaked key is identified, and revoked with the keys made with it', async () => {
  const { owner, text, json, attempt } = await workspace();
  const { id } = await owner.getWorkspace();
  const leaked = await json(`keys create-owner ${id} --label ci --expires-at 7d`);
  const asLeaked = { env: { LEASEHOLD_KEY: leaked.key } };
  const mole = await json('agents create mole', asLeaked);

  expect(await text('keys identify -', { stdin: `${leaked.key}\n` })).toContain(leaked.keyId);
  expect(await attempt('keys identify lh_owner_nothing')).toMatchObject({ status: 6 });
  const standing = `which still work: ${mole.keyId}\nAgents made under it, which still stand: mole`;
  expect(await text(`keys made ${leaked.keyId}`)).toContain(standing);
  expect(await text(`keys revoke ${leaked.keyId}`)).toContain(
    `${standing}\nTo revoke the keys made with it too, add --cascade.`,
  );
  expect(await text(`keys revoke ${leaked.keyId} --cascade`)).toContain(
    `revoked or have expired: ${mole.keyId}`,
  );
  expect(await owner.getKey({ id: mole.keyId })).toMatchObject({ status: 'revoked' });
});

test('a lesser role is told which role a command takes', async () => {
  const { owner, text, json, attempt } = await workspace();
  const { key } = await json(`keys create-owner ${(await owner.getWorkspace()).id} --role viewer`);
  const asViewer = { env: { LEASEHOLD_KEY: key } };
  expect(await text('keys list', asViewer)).toMatch(/owner .* viewer/);
  expect(await attempt('agents halt planner', asViewer)).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('takes the role operator or owner'),
  });
});

test('apply makes, keeps, replaces and prunes owner keys, and restores none unasked', async () => {
  const { owner, json, attempt } = await workspace();
  async function apply(keys: object[], flags = '', key = owner.token) {
    const setting = { stdin: JSON.stringify({ keys }), env: { LEASEHOLD_KEY: key } };
    const { changes, held } = await json(`apply - ${flags}`.trim(), setting);
    return {
      did: [...changes, ...held].map(({ action, name }) => `${action} ${name}`),
      key: changes[0]?.key,
    };
  }
  const onCall = { label: 'on call', role: 'operator', expiresAt: '2099-01-01T01:00:00+01:00' };
  const first = await apply([onCall]);
  expect(first.did).toEqual(['create "on call"']);
  expect(await owner.as(first.key).getWorkspace()).toMatchObject({ role: 'operator' });
  expect((await apply([onCall], '--prune')).did).toEqual([]);
  expect((await apply([{ ...onCall, role: 'owner' }], '--dry-run', first.key)).did).toEqual([
    'hold "on call"',
  ]);

  const second = await apply([{ ...onCall, role: 'viewer' }]);
  expect(second.did).toEqual(['replace "on call"']);
  await expect(owner.as(first.key).getWorkspace()).rejects.toMatchObject({ code: 'invalid_credential' });
  expect(await owner.as(second.key).getWorkspace()).toMatchObject({ role: 'viewer' });

  expect((await apply([])).did).toEqual([]);
  expect((await apply([], '--prune')).did).toEqual(['revoke "on call"']);
  expect((await apply([onCall])).did).toEqual(['hold "on call"']);
  expect((await apply([{ ...onCall, expiresAt: '2001-01-01T00:00:00Z' }], '--reopen')).did).toEqual([
    'hold "on call"',
  ]);
  expect((await apply([onCall], '--reopen')).did).toEqual(['create "on call"']);
  expect(await attempt('apply -', { stdin: 'keys:\n  - label: ci' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(':2: keys.0.role'),
  });
});

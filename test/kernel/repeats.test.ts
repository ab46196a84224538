// A request whose answer was lost can be repeated under its request id.
import { expect, test } from 'vitest';
import { can, refused, workspace } from '../support/world.ts';

test('a creation with a request id is made once, and other fields or another key make another', async () => {
  const w = await workspace();
  await w.pair();
  const colleague = w.as((await w.createOwnerKey({ id: w.id })).key);
  const capabilities = [can('files', 'read')];
  const creations = [
    (by = colleague, requestId?: string, subject = 'alice') =>
      by.createGrant({ subject, capabilities, requestId }),
    (by = colleague, requestId?: string, from = 'alice') => by.openSession({ from, to: 'bob', requestId }),
    (by = colleague, requestId?: string, name = 'alice') => by.createCollaboration({ name, requestId }),
  ];
  for (const create of creations) {
    const [first, repeat] = await Promise.all([create(w, 'one'), create(w, 'one')]);
    expect(repeat.id).toBe(first.id);
    const others = [
      create(w, 'two'),
      create(colleague, 'one'),
      create(w, 'one', 'bob'),
      create(w),
      create(w),
    ];
    expect(new Set([first, ...(await Promise.all(others))].map(({ id }) => id)).size).toBe(6);
  }
});

test('a repeat revives nothing, and an agent may not choose an id', async () => {
  const w = await workspace();
  const { turn } = await w.pair();
  const grant = { subject: 'alice', capabilities: [can('files', 'read')], requestId: 'one' };
  await w.revokeGrant({ id: (await w.createGrant(grant)).id });
  expect((await w.createGrant(grant)).status).toBe('revoked');
  const session = { from: 'alice', to: 'bob', requestId: 'one' };
  await w.revokeSession({ id: (await w.openSession(session)).id });
  expect((await w.openSession(session)).status).toBe('revoked');
  expect((await w.listBars()).items).toHaveLength(1);
  const { message } = await refused(turn.openSession({ to: 'bob', requestId: 'one' }), 'invalid_request');
  expect(message).toBe('requestId: is only for owners');
});

test('a forget keeps its count for its own repeats alone', async () => {
  const w = await workspace();
  const forget = async (requestId?: string) => (await w.forget({ path: 'hr', requestId })).erased;
  await w.putFile({ path: 'hr/a', content: 'a' });
  expect([await forget('one'), await forget('one'), await forget('two')]).toEqual([1, 1, 0]);
  await w.putFile({ path: 'hr/b', content: 'b' });
  expect((await w.listFiles()).items).toHaveLength(1);
  expect([await forget('three'), await forget()]).toEqual([1, 0]);
});

// A session tells from memory that most ids are new. It must never take a repeat for one.
import { runInDurableObject } from 'cloudflare:test';
import { expect, test, vi } from 'vitest';
import { workspace } from '../../support/world.ts';
import { restart, sessionStub, stopClock, upTo } from '../../transport/support.ts';

test('minted ids rise, within one millisecond too, and a send of one looks nothing up', async () => {
  stopClock();
  const w = await workspace();
  const { turn, sessionId } = await w.pair();
  const { items } = await turn.sendBatch({ sessionId, messages: upTo(100).map((payload) => ({ payload })) });
  const ids = items.map(({ messageId }) => messageId);
  expect(ids).toEqual(ids.toSorted());
  for (const id of ids) expect(id).toMatch(/^msg_[0-9a-f]{32}$/);
  const exec = await runInDurableObject(sessionStub(w, sessionId), (_, { storage }) =>
    vi.spyOn(storage.sql, 'exec'),
  );
  await turn.send({ sessionId, payload: 1 });
  expect(exec.mock.calls.map(([query]) => query.split(' ')[0])).toEqual(['INSERT', 'UPDATE']);
});

test.for(['awake', 'restarted'])('every kind of id is known again by a session that is %s', async (state) => {
  const w = await workspace();
  const { turn, sessionId } = await w.pair();
  const sent = [await turn.send({ sessionId, payload: 1 })];
  for (const id of [`msg_${'e'.repeat(32)}`, 'zebra', 'msg_\uff01', 'msg_\u{1f600}'])
    sent.push(await turn.send({ sessionId, payload: 1, id }));
  sent.push(await turn.send({ sessionId, payload: 1 }));
  for (const { messageId: id, seq } of sent) {
    if (state === 'restarted') await restart(sessionStub(w, sessionId));
    expect(await turn.send({ sessionId, payload: 1, id })).toMatchObject({ seq, duplicate: true });
  }
});

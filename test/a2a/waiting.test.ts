import { expect, it, vi } from 'vitest';
import { Session } from '../../durable-objects/session/session.ts';
import { intercept } from '../support/faults.ts';
import { take } from '../support/world.ts';
import { breakMethod, eventually, sessionStub } from '../transport/support.ts';
import { message, plainClient, refusalIn, talking } from './setting.ts';

/** The waits that sessions are asked for, in milliseconds. */
function waits(instead?: number) {
  const asked: number[] = [];
  intercept(Session, 'watch', (proceed, _, [, watch]) => {
    if (watch.waitMs > 0) asked.push(watch.waitMs);
    if (watch.waitMs > 0 && instead) watch.waitMs = instead;
    return proceed();
  });
  return asked;
}

it.each(['SendMessage', 'SendStreamingMessage'])(
  '%s hands no reply to a key revoked while it waits',
  async (method) => {
    const { w, alice, bob, device, sessionId } = await talking();
    const asked = waits();
    const answer = plainClient(alice)
      .request(method, { message: message({ messageId: 'm' }) })
      .then((response) => response.text());
    await take(device, 1);
    // A stream waits again once it has told of the dispatch.
    await eventually(() => expect(asked).toHaveLength(method === 'SendMessage' ? 1 : 2));
    await w.revokeKey({ id: alice.keyId });
    await bob.reply({ sessionId, messageId: 'm', payload: 'the secret' });
    expect(await answer).toContain('invalid_credential');
    expect(await answer).not.toContain('the secret');
  },
);

it('ends the wait of a stopped run, and names the message', async () => {
  const { w, turn, sessionId } = await talking();
  const asked = waits();
  const answer = plainClient(turn).call('SendMessage', { message: message({ messageId: 'm' }) });
  await eventually(() => expect(asked).toHaveLength(1));
  await w.stopRun({ id: turn.traceId });
  expect(refusalIn(await answer)).toBe('message_recalled');
  expect((await answer).error.data[0].details).toMatchObject({ sessionId, messageId: 'm' });
});

it('answers a blocking send with the task as it stands after 60 s', async () => {
  const { turn } = await talking();
  const asked = waits(1);
  const { result } = await plainClient(turn).call('SendMessage', { message: message() });
  expect([asked, result.task.status.state]).toEqual([[60_000], 'TASK_STATE_SUBMITTED']);
});

it('does not report an accepted send as failed when its task cannot be read', async () => {
  const { w, turn, sessionId } = await talking();
  vi.spyOn(console, 'error').mockReturnValue();
  breakMethod(Session, 'watch', sessionStub(w, sessionId));
  const { result } = await plainClient(turn).call('SendMessage', {
    message: message({ contextId: 'launch' }),
  });
  expect(result.task).toMatchObject({ contextId: 'launch', status: { state: 'TASK_STATE_SUBMITTED' } });
  expect((await plainClient(turn).call('GetTask', { id: result.task.id })).error.code).toBe(-32603);
});

it('streams on past any one wait, and stops waiting but cancels nothing when its reader goes', async () => {
  const { turn, sessionId } = await talking();
  const asked = waits(5);
  const response = await plainClient(turn).request('SendStreamingMessage', {
    message: message({ messageId: 'm' }),
  });
  const reader = response.body!.getReader();
  await reader.read();
  const next = reader.read();
  await eventually(() => expect(asked.length).toBeGreaterThan(2));
  await reader.cancel();
  await next;
  const before = asked.length;
  await scheduler.wait(300);
  expect(asked.length).toBeLessThanOrEqual(before + 1);
  expect(await turn.getDelivery({ sessionId, messageId: 'm' })).toMatchObject({ state: 'queued' });
});

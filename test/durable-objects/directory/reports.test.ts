import { expect, test, vi } from 'vitest';
import { Directory } from '../../../durable-objects/directory/directory.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { intercept, ring, stubOf } from '../../support/faults.ts';
import { env, workspace } from '../../support/world.ts';
import {
  breakMethod,
  DAY,
  directoryStub,
  HOUR,
  pass,
  sessionStub,
  stopClock,
} from '../../transport/support.ts';

test('a busy session reports once in ten seconds, and a list is never more than a second behind', async () => {
  // The clock stands still, ahead of real time, so that alarms ring only when they are told to.
  let nowMs = Date.now() + 86_400_000;
  vi.spyOn(Date, 'now').mockImplementation(() => nowMs);
  const w = await workspace();
  const { turn, sessionId } = await w.pair();
  async function wait(ms: number) {
    nowMs += ms;
    await ring(stubOf(env.SESSION, w.id, sessionId));
  }
  const waiting = async () => (await w.listSessions({})).items[0]!.tally.stopped;
  await wait(20_000);
  await wait(20_000);

  const reports: number[] = [];
  intercept(
    Directory,
    'takeReport',
    (proceed, _, [{ lease }]) => (lease.id === sessionId && reports.push(nowMs), proceed()),
  );
  for (let sent = 1; sent <= 25; sent++) {
    await turn.send({ sessionId, payload: sent });
    await wait(1000);
    expect(await waiting()).toBe(sent);
  }
  expect(reports.map((atMs) => atMs - reports[0]!)).toEqual([0, 10_000, 20_000]);

  await wait(6000);
  await wait(20_000);
  const asked = intercept(Session, 'report', (proceed) => proceed());
  expect([await waiting(), reports.length, asked.mock.calls]).toEqual([25, 4, []]);
});

test('a session that moved before it heard of a revoke is cleaned 30 days after the ending that is shown', async () => {
  stopClock();
  const w = await workspace();
  const { bob, sessionId: id } = await w.pair();
  const [session, directory] = [sessionStub(w, id), directoryStub(w)];
  const deaf = breakMethod(Session, 'sync', session);
  expect(await w.revokeSession({ id })).toMatchObject({ complete: false });
  await pass(HOUR);
  await bob.registerDevice({ device: 'another', move: true });
  deaf.mockRestore();
  await pass(HOUR, session, directory, session);
  const shown = async () => (await w.listSessions({})).items[0]!;
  expect(await shown()).toMatchObject({ status: 'moved' });
  await pass(30 * DAY - 1.5 * HOUR, session, directory);
  expect(await shown()).toMatchObject({ cleanedAt: null });
  await pass(HOUR, directory);
  expect(await shown()).toMatchObject({ cleanedAt: expect.any(String) });
});

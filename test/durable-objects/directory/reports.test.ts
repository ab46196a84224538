import { expect, test, vi } from 'vitest';
import { Directory } from '../../../durable-objects/directory/directory.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { intercept, ring, stubOf } from '../../support/faults.ts';
import { env, workspace } from '../../support/world.ts';

test('a busy session reports once in ten seconds, and a list is never more than a second behind', async () => {
  // The clock stands still, ahead of real time, so that alarms ring only when they are told to.
  let nowMs = Date.now() + 86_400_000;
  vi.spyOn(Date, 'now').mockImplementation(() => nowMs);
  const w = await workspace();
  const { turn, sessionId } = await w.pair();
  async function pass(ms: number) {
    nowMs += ms;
    await ring(stubOf(env.SESSION, w.id, sessionId));
  }
  const waiting = async () => (await w.listSessions({})).items[0]!.tally.stopped;
  await pass(20_000);
  await pass(20_000);

  const reports: number[] = [];
  intercept(
    Directory,
    'takeReport',
    (proceed, _, [{ lease }]) => (lease.id === sessionId && reports.push(nowMs), proceed()),
  );
  for (let sent = 1; sent <= 25; sent++) {
    await turn.send({ sessionId, payload: sent });
    await pass(1000);
    expect(await waiting()).toBe(sent);
  }
  expect(reports.map((atMs) => atMs - reports[0]!)).toEqual([0, 10_000, 20_000]);

  await pass(6000);
  await pass(20_000);
  const asked = intercept(Session, 'report', (proceed) => proceed());
  expect([await waiting(), reports.length, asked.mock.calls]).toEqual([25, 4, []]);
});

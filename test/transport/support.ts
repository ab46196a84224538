// What the tests of sessions, inboxes and the directory share.
import { runInDurableObject } from 'cloudflare:test';
import { expect, vi } from 'vitest';
import type { Client } from '../../src/client/index.ts';
import type { JournalEvent } from '../../src/contract/events.ts';
import { intercept, ring, stubOf } from '../support/faults.ts';
import { env, http, type Workspace } from '../support/world.ts';

export const SECOND = 1000;
export const HOUR = 3600 * SECOND;
export const DAY = 24 * HOUR;

export const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();
export const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);
export const payloads = (messages: { payload?: unknown }[]) => messages.map((message) => message.payload);
export const idOf = ({ sessionId, messageId }: { sessionId: string; messageId: string }) => ({
  sessionId,
  messageId,
});

export const sessionStub = (w: Workspace, id: string) => stubOf(env.SESSION, w.id, id);
export const inboxStub = (w: Workspace, agent = 'bob') => stubOf(env.INBOX, w.id, agent);
export const directoryStub = (w: Workspace) => stubOf(env.DIRECTORY, w.id);

/** Stops the clock an hour ahead. From here on time moves only by `pass`, and no alarm rings by itself. */
export const stopClock = () => void vi.spyOn(Date, 'now').mockReturnValue(Date.now() + HOUR);

/** Lets time pass, and then rings these objects' alarms in turn. */
export async function pass(ms: number, ...stubs: DurableObjectStub[]) {
  vi.mocked(Date.now).mockReturnValue(Date.now() + ms);
  for (const stub of stubs) await ring(stub);
}

export const eventually = <T>(check: () => T | Promise<T>) =>
  vi.waitFor(check, { timeout: 60_000, interval: 20 });

export async function sendMany(turn: Client, sessionId: string, count: number) {
  for (let sent = 0; sent < count; sent += 100) {
    const messages = upTo(Math.min(100, count - sent)).map((n) => ({ payload: sent + n }));
    await turn.sendBatch({ sessionId, messages });
  }
}

export const stateOf = (instance: object) => (instance as { ctx: DurableObjectState }).ctx;
export const isObject = (instance: object, stub: DurableObjectStub) => stateOf(instance).id.equals(stub.id);

/** Resets an object as a crash would: its memory and its sockets go, and its storage stays. Its stubs break. */
export async function restart(stub: DurableObjectStub) {
  await runInDurableObject(stub, async (_, state) => {
    await state.storage.sync();
    state.abort('restarted');
  }).catch(() => undefined);
}

type Class<Instance> = { prototype: Instance };

/** Makes a method of one object answer nonsense, which its callers take as no answer. */
export const breakMethod = <Instance extends object>(
  Class: Class<Instance>,
  name: keyof Instance & string,
  stub: DurableObjectStub,
) => intercept(Class, name, (proceed, instance) => (isObject(instance, stub) ? null : proceed()));

/** Holds up the next call of a method on one object, before it runs or before it answers, until `open` is called. */
export function gate<Instance extends object>(
  Class: Class<Instance>,
  name: keyof Instance & string,
  stub: DurableObjectStub,
  when: 'before' | 'after',
) {
  let [reached, opened] = [false, false];
  // A promise may not be settled from another object, so the held call looks for itself.
  const hold = async () => {
    while (!opened) await scheduler.wait(10);
  };
  intercept(Class, name, (proceed, instance) => {
    if (reached || !isObject(instance, stub)) return proceed();
    reached = true;
    if (when === 'before') return hold().then(proceed);
    const answer = proceed();
    return hold().then(() => answer);
  });
  return { reached: () => eventually(() => expect(reached).toBe(true)), open: () => void (opened = true) };
}

/** What each call of a method costs in storage, up to its first await. */
export function meter<Instance extends object>(Class: Class<Instance>, name: keyof Instance & string) {
  const costs: { read: number; written: number }[] = [];
  intercept(Class, name, (proceed, instance) => {
    const exec = vi.spyOn(stateOf(instance).storage.sql, 'exec');
    try {
      return proceed();
    } finally {
      const cursors = exec.mock.results.map((result) => result.value as SqlStorageCursor<never>);
      const sum = (count: 'rowsRead' | 'rowsWritten') =>
        cursors.reduce((total, cursor) => total + cursor[count], 0);
      costs.push({ read: sum('rowsRead'), written: sum('rowsWritten') });
      exec.mockRestore();
    }
  });
  return costs;
}

/** The audit events that an object has not shipped yet, which with the clock stopped is all of them. */
export const eventsOf = (stub: DurableObjectStub) =>
  runInDurableObject(stub, (_, { storage: { sql } }) =>
    [
      ...sql.exec<{ events: string }>('SELECT events FROM journal ORDER BY cursor'),
      ...sql.exec<{ events: string }>(
        "SELECT coalesce(json -> '$.journal.events', '[]') AS events FROM cells",
      ),
    ].flatMap((row) => JSON.parse(row.events) as JournalEvent[]),
  );

/** A device's end of a socket. */
export async function connect(token: string, query = '') {
  const response = await http(`/v1/inbox/socket${query}`, { token, headers: { upgrade: 'websocket' } });
  expect(response.status).toBe(101);
  const ws = response.webSocket!;
  const frames: any[] = [];
  const socket = {
    ws,
    closeCode: undefined as number | undefined,
    frames: (type: string) => frames.filter((frame) => frame.type === type),
    /** All the frames of a type so far, once there are this many. */
    async until(type: string, count = 1) {
      await eventually(() => expect(socket.frames(type).length).toBeGreaterThanOrEqual(count));
      return socket.frames(type);
    },
    messages: async (count: number) => (await socket.until('message', count)).map((frame) => frame.message),
    async ack(messages: { sessionId: string; messageId: string }[], outcome: string) {
      const id = crypto.randomUUID();
      ws.send(
        JSON.stringify({ type: 'ack', id, acks: messages.map((message) => ({ ...idOf(message), outcome })) }),
      );
      return eventually(() => frames.find((frame) => frame.id === id).items);
    },
    closed: (code: number) => eventually(() => expect(socket.closeCode).toBe(code)),
  };
  ws.addEventListener(
    'message',
    ({ data }) => void frames.push(data === 'pong' ? { type: data } : JSON.parse(data)),
  );
  ws.addEventListener('close', ({ code }) => void (socket.closeCode = code));
  ws.accept();
  return socket;
}

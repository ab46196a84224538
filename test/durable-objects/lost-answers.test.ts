// A lost answer between objects costs a retry and nothing else.
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { Authority } from '../../durable-objects/authority/authority.ts';
import { Directory } from '../../durable-objects/directory/directory.ts';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import { Objects } from '../../durable-objects/objects.ts';
import { Session } from '../../durable-objects/session/session.ts';
import { methodOf } from '../support/calls.ts';
import { intercept, stubOf } from '../support/faults.ts';
import { as, env, refused, sendTo, turnOf, workspace } from '../support/world.ts';
import {
  breakMethod,
  connect,
  eventsOf,
  inboxStub,
  pass,
  SECOND,
  sendMany,
  sessionStub,
  stopClock,
  upTo,
} from '../transport/support.ts';

beforeEach(stopClock);

/** The next call runs, and its caller gets no answer. */
function loseAnswer(Class: any, name: string) {
  const spy = intercept(Class, name, async (proceed) => {
    spy.mockRestore();
    await proceed();
    return null;
  });
}

describe('a dispatch whose answer is lost', () => {
  async function withMail() {
    const w = await workspace();
    const pair = await w.pair();
    await sendMany(pair.turn, pair.sessionId, 100);
    await pass(SECOND, sessionStub(w, pair.sessionId));
    return { w, ...pair };
  }

  test.for(['the inbox', 'the Worker'])('on its way to %s has not left, and is offered again', async (to) => {
    const { w, device, sessionId } = await withMail();
    if (to === 'the inbox') loseAnswer(Session, 'dispatch');
    else loseAnswer(Inbox, 'receive');
    await device.receive({ max: 100, ackSeconds: 3600 }).catch(() => undefined);
    await pass(SECOND, inboxStub(w));
    expect((await w.getSession({ id: sessionId })).tally).toEqual({ stopped: 100, exposed: 0, delivered: 0 });
    const { items } = await device.receive({ max: 100 });
    expect(items).toMatchObject(upTo(100).map((payload) => ({ payload, attempt: 1 })));
  });

  test('takes back nothing that the same socket was really sent', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const socket = await connect(device.token);
    await turn.send({ sessionId, payload: 'sent' });
    await socket.messages(1);
    loseAnswer(Session, 'dispatch');
    await turn.send({ sessionId, payload: 'lost' });
    await vi.waitFor(async () => {
      await pass(10, inboxStub(w));
      expect(socket.frames('message')).toHaveLength(2);
    }, 60_000);
    expect(await socket.messages(2)).toMatchObject([{ payload: 'sent' }, { payload: 'lost', attempt: 1 }]);
    expect((await w.listDeliveries({ sessionId })).items).toMatchObject([{ attempts: 1 }, { attempts: 1 }]);
  });

  test('hands out nothing if it arrives after it was given up', async () => {
    const { w, device, sessionId } = await withMail();
    const session = new Objects(env, w.id, 60_000).session(sessionId);
    await session.release('poll/late', true);
    const pull = { agent: 'bob', route: device.route, most: 10, mostBytes: 1e6, ackMs: 1000, holder: 'poll' };
    expect((await session.dispatch({ ...pull, id: 'late' })).items).toEqual([]);
    expect((await session.dispatch({ ...pull, id: 'next' })).items).toHaveLength(10);
  });
});

describe('an allowance is not spent', () => {
  async function limited() {
    const w = await workspace();
    await w.agent('bob');
    const alice = await w.agent('alice');
    const { id } = await w.grant('alice', [sendTo('bob')], { maxUses: 1 });
    const turn = await turnOf(alice);
    const left = async () => (await w.getGrant({ id })).remaining.uses;
    return { w, id, left, send: () => turn.send({ to: 'bob', payload: 1 }) };
  }

  test('by a confirmation whose answer is lost', async () => {
    const { left, send } = await limited();
    loseAnswer(Authority, 'confirm');
    await refused(send(), 'authority_unresolved');
    expect(await left()).toBe(1);
    await send();
  });

  test('if the authority cannot be told so at once either', async () => {
    const { w, left, send } = await limited();
    loseAnswer(Authority, 'confirm');
    const broken = breakMethod(Authority, 'release', stubOf(env.AUTHORITY, w.id));
    await refused(send(), 'authority_unresolved');
    expect(await left()).toBe(0);
    broken.mockRestore();
    await pass(SECOND, stubOf(env.AGENT, w.id, 'alice'));
    expect(await left()).toBe(1);
  });

  test('by a confirmation that arrives after it was given up', async () => {
    const { w, id, left } = await limited();
    const { authority } = new Objects(env, w.id, 60_000);
    await authority.release('hold');
    const need = { resource: 'messages/bob', action: 'send' } as const;
    const late = authority.confirm({
      holdId: 'hold',
      agent: 'alice',
      grantIds: [id],
      need,
      purpose: 'general',
      uses: 1,
      cost: 0,
    });
    expect([await late.catch(() => 'refused'), await left()]).toEqual(['refused', 1]);
  });

  test('by a send that only got as far as opening its session', async () => {
    const { left, send } = await limited();
    loseAnswer(Directory, 'open');
    await refused(send(), 'unavailable');
    expect(await left()).toBe(1);
  });
});

describe('a call that the platform fails', () => {
  /** A namespace whose calls of one method run and then throw, so many times. */
  function failing(
    name: 'AUTHORITY' | 'DIRECTORY' | 'AGENT' | 'SESSION',
    method: string,
    flags: object,
    times = 1,
  ) {
    const tries = vi.fn();
    const getByName = (id: string) =>
      new Proxy(
        {},
        {
          get:
            (_, called: string) =>
            async (...args: unknown[]) => {
              const answer = await (env[name].getByName(id) as any)[called](...args);
              if (methodOf(called, args) === method && (tries(), tries.mock.calls.length <= times))
                throw Object.assign(new Error('injected'), flags);
              return answer;
            },
        },
      );
    return { tries, overrides: { [name]: { getByName } } };
  }
  const RETRYABLE = { retryable: true };

  const CREATIONS = {
    enrol: ['AUTHORITY', (owner) => owner.createAgent({ id: 'new' })],
    issue: ['AUTHORITY', (owner) => owner.createGrant({ subject: 'bob', capabilities: [sendTo('bob')] })],
    addKey: ['AUTHORITY', (owner) => owner.createAgentKey({ id: 'bob' })],
    open: ['DIRECTORY', (owner) => owner.openSession({ from: 'bob', to: 'alice' })],
    createCollaboration: ['DIRECTORY', (owner) => owner.createCollaboration({ name: 'new' })],
  } as Record<string, [any, (owner: any) => Promise<unknown>]>;

  test.for(Object.keys(CREATIONS))('is retried, and %s creates and records one thing', async (method) => {
    const [name, create] = CREATIONS[method]!;
    const w = await workspace();
    await w.pair();
    const events = () => eventsOf(stubOf((env as any)[name], w.id));
    const before = (await events()).length;
    const { tries, overrides } = failing(name, method, RETRYABLE);
    await create(as(w.token, { overrides }));
    expect([tries.mock.calls.length, (await events()).length - before]).toEqual([2, 1]);
  });

  test.for([
    ['three times at most', RETRYABLE, 3],
    ['once if it is not retryable', {}, 1],
    ['once if the object is overloaded', { ...RETRYABLE, overloaded: true }, 1],
  ] as const)('is tried %s', async ([, flags, count]) => {
    const { tries, overrides } = failing('AUTHORITY', 'getWorkspace', flags, Infinity);
    await refused(as((await workspace()).token, { overrides }).getWorkspace(), 'unavailable');
    expect(tries).toHaveBeenCalledTimes(count);
  });

  test('is not retried if a repeat would answer otherwise', async () => {
    const { turn, sessionId } = await (await workspace()).pair();
    const { tries, overrides } = failing('SESSION', 'send', RETRYABLE);
    await refused(as(turn.token, { overrides }).send({ sessionId, payload: 1 }), 'unavailable');
    expect(tries).toHaveBeenCalledOnce();
  });
});

test('renamed calls go by their released names, which old code says and answers', async () => {
  const said: string[] = [];
  const get =
    (_: unknown, name: string) =>
    async (...args: unknown[]) => {
      said.push(methodOf(name, args));
      return name === 'answerAsText' ? '{"ok":true}' : { ok: true };
    };
  const stub = new Proxy({}, { get });
  const namespace = { getByName: () => stub };
  const objects: any = new Objects({ AGENT: namespace, SESSION: namespace } as any, 'ws', 1000);
  for (const name of ['beginCall', 'finishCall', 'refuseCall']) await objects.agent('a')[name]();
  await objects.session('s').findReceipts();
  expect(said).toEqual(['depart', 'arrive', 'turnAway', 'recall']);
  expect(said.filter((name) => !(name in Agent.prototype || name in Session.prototype))).toEqual([]);
});

test('an object that cannot answer as text is called by name, and takes the message once', async () => {
  const w = await workspace();
  const { turn, sessionId } = await w.pair();
  const getByName = (name: string) => {
    const stub: any = env.SESSION.getByName(name);
    return { answerAsText: () => stub.fromALaterRelease(), send: (...args: unknown[]) => stub.send(...args) };
  };
  const overrides = { SESSION: { getByName } } as any;
  expect(await as(turn.token, { overrides }).send({ sessionId, payload: 1 })).toMatchObject({ seq: 1 });
  expect((await w.listDeliveries({ sessionId })).items).toHaveLength(1);
});

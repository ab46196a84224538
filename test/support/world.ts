// A workspace to test in, reached through the Worker's real routes. For tests that run inside workerd.
import { env as bindings } from 'cloudflare:workers';
import { expect } from 'vitest';
import type { Env } from '../../durable-objects/env.ts';
import { type Client, createClient, type Input, LeaseholdError } from '../../src/client/index.ts';
import worker from '../../src/index.ts';

export const env = bindings as Env;
export const ORIGIN = 'http://127.0.0.1';

type Capability = Input<'createGrant'>['capabilities'][number];
export const can = (resource: string, ...actions: Capability['actions']): Capability => ({
  resource,
  actions,
});
export const sendTo = (agent: string) => can(`messages/${agent}`, 'send');

/** One HTTP exchange with the Worker. `overrides` stand in for its secrets, variables or bindings. */
export async function http(
  path: string,
  init: RequestInit & { token?: string } = {},
  overrides: Partial<Env> = {},
) {
  const request = new Request(new URL(path, ORIGIN), init);
  if (init.token) request.headers.set('authorization', `Bearer ${init.token}`);
  return worker.fetch(request, { ...env, ...overrides });
}

export type As = Client & { token: string };

export function as(token: string, options: { purpose?: string; overrides?: Partial<Env> } = {}): As {
  const fetch = (url: string, init: RequestInit) => http(url, init, options.overrides);
  // A test must see the first answer, so the client does not retry.
  const settings = { url: ORIGIN, credential: token, purpose: options.purpose, fetch, retries: 0 };
  return Object.assign(createClient(settings), { token });
}

/** The refusal that a call ends in. It fails the test if the call succeeds, or ends in another code. */
export async function refused(call: Promise<unknown>, code: LeaseholdError['code']): Promise<LeaseholdError> {
  const outcome = await call.then(
    (value) => ({ succeededWith: value }),
    (thrown: unknown) => thrown,
  );
  expect(outcome).toBeInstanceOf(LeaseholdError);
  expect(outcome).toMatchObject({ code });
  return outcome as LeaseholdError;
}

export async function turnOf(agent: Client, input: Input<'openTurn'> = {}) {
  const turn = await agent.openTurn(input);
  return Object.assign(as(turn.token), turn);
}

export async function deviceOf(agent: Client, input: Input<'registerDevice'> = {}) {
  const device = await agent.registerDevice(input);
  return Object.assign(as(device.token), device);
}

/** Receives until this many messages have come. */
export async function take(device: Client, count: number, input: Input<'receive'> = {}) {
  const messages = [];
  for (let empty = 0; messages.length < count && empty < 10;) {
    const { items } = await device.receive({
      max: Math.min(100, count - messages.length),
      waitSeconds: 2,
      ...input,
    });
    messages.push(...items);
    if (items.length === 0) empty++;
  }
  expect(messages).toHaveLength(count);
  return messages;
}

type Outcome = Input<'ack'>['acks'][number]['outcome'];

export async function ack(
  device: Client,
  messages: { sessionId: string; messageId: string }[],
  outcome: Outcome,
  more = {},
) {
  const acks = messages.map(({ sessionId, messageId }) => ({ sessionId, messageId, outcome, ...more }));
  return (await device.ack({ acks })).items;
}

/** A fresh workspace, as its owner. Tests in one file share storage, so each makes its own. */
export async function workspace() {
  const made = await as(env.ADMIN_KEY!).createWorkspace({ name: 'test' });
  const owner = as(made.ownerKey);

  const grant = (
    subject: string,
    capabilities: Capability[],
    constraints?: Input<'createGrant'>['constraints'],
  ) => owner.createGrant({ subject, capabilities, constraints });

  /** An agent. Its capabilities, if any, make one plain grant. */
  async function agent(id: string, ...capabilities: Capability[]) {
    const { key, keyId } = await owner.createAgent({ id });
    const grantId = capabilities.length > 0 ? (await grant(id, capabilities)).id : '';
    return Object.assign(as(key), { id, keyId, grantId });
  }

  /** Alice, in a turn, may message Bob, who may reply and has a device, over a session that the owner opened. */
  async function pair() {
    const bob = await agent('bob', can('messages/alice', 'reply'));
    const alice = await agent('alice', sendTo('bob'));
    const device = await deviceOf(bob);
    const session = await owner.openSession({ from: 'alice', to: 'bob' });
    return { alice, bob, device, session, sessionId: session.id, turn: await turnOf(alice) };
  }

  return Object.assign(owner, { id: made.id, keyId: made.keyId, grant, agent, pair });
}

export type Workspace = Awaited<ReturnType<typeof workspace>>;

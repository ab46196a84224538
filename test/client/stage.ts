// A real server, and between it and the client under test a TCP relay that can misbehave.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished, vi } from 'vitest';
import {
  type Client,
  type ClientOptions,
  createClient,
  type Handler,
  type ListenOptions,
} from '../../src/client/index.ts';
import type { Server } from '../support/server.ts';

/** Generous, because it only stops a hang. */
export const eventually = <Value>(check: () => Value | Promise<Value>) =>
  vi.waitFor(check, { timeout: 90_000, interval: 50 });

export function latch<Value = void>() {
  let open!: (value: Value) => void;
  const opened = new Promise<Value>((resolve) => (open = resolve));
  return Object.assign(opened, { open });
}

export const reasonOf = async (signal: AbortSignal) => {
  if (!signal.aborted) await once(signal, 'abort');
  return signal.reason;
};

export async function relayTo(target: { url: string }) {
  const links = new Set<{ near: Socket; far: Socket; isSocket: boolean; isFrozen: boolean }>();
  const relay = {
    url: '',
    /** The first line of each request, less its query. */
    requests: [] as string[],
    refusesSockets: false,
    /** The next request that starts like this reaches the server, and its answer is lost. */
    loseAnswerTo: undefined as string | undefined,
    count: (start: string) => relay.requests.filter((line) => line.startsWith(start)).length,
    /** Open sockets stop carrying anything, and neither end is told. */
    freezeSockets: () => links.forEach((link) => (link.isFrozen ||= link.isSocket)),
    cut: () => links.forEach(({ near, far }) => [near, far].forEach((end) => end.destroy())),
  };
  const server = createServer((near) => {
    const far = connect(Number(new URL(target.url).port), '127.0.0.1');
    const link = { near, far, isSocket: false, isFrozen: false };
    let losesAnswer = false;
    links.add(link);
    near.on('data', (bytes) => {
      const line = /^[A-Z]+ \/[^ ?]*/.exec(bytes.toString('latin1', 0, 500))?.[0];
      if (line) relay.requests.push(line);
      if (line === 'GET /v1/inbox/socket') link.isSocket = true;
      if (link.isSocket && relay.refusesSockets) return void near.destroy();
      if (relay.loseAnswerTo && line?.startsWith(relay.loseAnswerTo))
        [losesAnswer, relay.loseAnswerTo] = [true, undefined];
      if (!link.isFrozen) far.write(bytes);
    });
    far.on('data', (bytes) => (losesAnswer ? near.destroy() : link.isFrozen || near.write(bytes)));
    for (const [end, other] of [
      [near, far],
      [far, near],
    ] as const) {
      end.on('error', () => undefined);
      end.on('close', () => link.isFrozen || other.end());
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  relay.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => {
    relay.cut();
    server.close();
  });
  return relay;
}

/** A planner that may message a worker, which may reply. `relayed` makes a client that goes through the relay. */
export async function stage(server: Server) {
  const owner = await server.workspace();
  const agent = async (id: string, other: string, action: 'send' | 'reply') => {
    const { key, keyId } = await owner.createAgent({ id });
    const capabilities = [{ resource: `messages/${other}`, actions: [action] }];
    const grant = await owner.createGrant({ subject: id, capabilities });
    return Object.assign(server.as(key), { keyId, grantId: grant.id });
  };
  const [planner, worker] = await Promise.all([
    agent('planner', 'worker', 'send'),
    agent('worker', 'planner', 'reply'),
  ]);
  const { id: sessionId } = await owner.openSession({ from: 'planner', to: 'worker' });
  const relay = await relayTo(server);
  const relayed = ({ token }: { token: string }, options: Partial<ClientOptions> = {}) =>
    createClient({ url: relay.url, credential: token, ...options });

  const errors: any[] = [];
  function listen(handler: Handler<any>, options: ListenOptions = {}, client: Client = relayed(worker)) {
    const listener = client.listen(handler, { onError: (error) => errors.push(error), ...options });
    onTestFinished(() => listener.stop({ graceSeconds: 0 }));
    return listener;
  }
  /** Each message's id is its payload. */
  const send = (...ids: string[]) =>
    planner.sendBatch({ sessionId, messages: ids.map((id) => ({ id, payload: id })) });
  const delivery = (messageId: string) => planner.getDelivery({ sessionId, messageId });
  const finished = (messageId: string) => planner.getDelivery({ sessionId, messageId, waitSeconds: 60 });
  return { owner, planner, worker, sessionId, relay, relayed, errors, listen, send, delivery, finished };
}

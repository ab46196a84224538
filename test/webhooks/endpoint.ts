// Endpoints for webhooks to post to, behind the runtime's own fetch.
import { Webhook as Verifier } from 'standardwebhooks';
import { beforeEach, expect, vi } from 'vitest';
import type { Input, WebhookBody } from '../../src/client/index.ts';
import type { Workspace } from '../support/world.ts';

type Answer = number | Response | Promise<number>;

const endpoints = new Map<string, (request: Request) => Promise<Response>>();
let ports = 1000;

export const useEndpoints = () =>
  beforeEach(() => {
    const otherFetch = fetch;
    vi.spyOn(globalThis, 'fetch').mockImplementation(
      (url, init) =>
        endpoints.get(String(url))?.(new Request(url, init as RequestInit)) ?? otherFetch(url, init),
    );
  });

export function endpoint(answer: () => Answer = () => 204) {
  const self = {
    url: `http://127.0.0.1:${ports++}/hooks/SECRET-PATH?token=SECRET-QUERY`,
    answer,
    attempts: [] as { raw: string; headers: Record<string, string>; body: WebhookBody }[],
    /** The `resource` of each attempt's event. */
    heard: () => self.attempts.map(({ body }) => body.data.resource),
    hears: (...resources: string[]) => eventually(() => expect(self.heard()).toEqual(resources)),
  };
  endpoints.set(self.url, async (request) => {
    const raw = await request.text();
    self.attempts.push({ raw, headers: Object.fromEntries(request.headers), body: JSON.parse(raw) });
    const given = await self.answer();
    return typeof given === 'number' ? new Response(null, { status: given }) : given;
  });
  return self;
}

export const eventually = <T>(check: () => T | Promise<T>) =>
  vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** A webhook that hears the events of type `test.event`, with its endpoint. */
export async function hookOf(
  w: Workspace,
  answer?: () => Answer,
  settings: Partial<Input<'createWebhook'>> = {},
) {
  const end = endpoint(answer);
  const { id, secret } = await w.createWebhook({ url: end.url, types: ['test.event'], ...settings });
  const shows = (wanted: object) =>
    eventually(async () => {
      const webhook = await w.getWebhook({ id });
      expect(webhook).toMatchObject(wanted);
      return webhook;
    });
  return Object.assign(end, { id, secret, shows });
}

/** As a receiver would, with the specification's own library. */
export const verify = (secret: string, { raw, headers }: { raw: string; headers: Record<string, string> }) =>
  new Verifier(secret).verify(raw, headers);

/** An answer that does not come until it is told to. Polling keeps it inside the object that waits for it. */
export function held() {
  let status: number | undefined;
  return {
    release: (given: number) => void (status = given),
    async answer() {
      while (status === undefined) await scheduler.wait(5);
      return status;
    },
  };
}

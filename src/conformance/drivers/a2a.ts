import { LeaseholdError } from '../../client/index.ts';
import type { Input, Output } from '../../contract/operations.ts';
import type { Refusal } from '../../contract/refusals.ts';
import type { Actor, Driver } from './driver.ts';
import { httpDriver } from './http.ts';
import { postRpc } from './rpc.ts';

interface Answer {
  result?: { task: { metadata: { leasehold: Output<'send'> } } };
  /** JSON-RPC's, or Leasehold's own if the credential was refused. */
  error?: { kind?: string; data?: { kind?: string }[] };
}

/** A row's payload travels as a message's one data part, and is taken out again where the row reads it. */
function unwrapped<Item extends { payload?: unknown }>(item: Item): Item {
  const { parts } = (item.payload ?? {}) as { parts?: { data: unknown }[] };
  return parts ? { ...item, payload: parts[0]?.data } : item;
}

/** An agent sends by A2A. All else is done over HTTP, since A2A has a form only for a sender. */
export function a2aDriver(url: string): Driver {
  const http = httpDriver(url);

  async function send(actor: Actor, credential: string, input: Input<'send'>): Promise<Output<'send'>> {
    const to = input.to ?? (await actor.getSession({ id: input.sessionId ?? '' })).to;
    const message = {
      messageId: input.id ?? crypto.randomUUID(),
      role: 'ROLE_USER',
      parts: [{ data: input.payload }],
    };
    const response = await postRpc((init) => fetch(`${url.replace(/\/+$/, '')}/a2a/${to}/`, init), {
      credential,
      headers: { 'a2a-version': '1.0' },
      method: 'SendMessage',
      params: { message, configuration: { returnImmediately: true } },
    });
    const { result, error } = JSON.parse(await response.text()) as Answer;
    if (result) return result.task.metadata.leasehold;
    const why = [error, ...(error?.data ?? [])].find((each) => each?.kind);
    throw why
      ? new LeaseholdError(why as Refusal)
      : new Error(`SendMessage answered ${JSON.stringify(error)}`);
  }

  return {
    face: 'a2a',
    routes: http.routes,
    as(credential) {
      const actor = http.as(credential);
      return {
        ...actor,
        send: (input) => send(actor, credential, input),
        receive: async (input) => ({ items: (await actor.receive(input)).items.map(unwrapped) }),
        async listDeliveries(input) {
          const page = await actor.listDeliveries(input);
          return { ...page, items: page.items.map(unwrapped) };
        },
      };
    },
  };
}

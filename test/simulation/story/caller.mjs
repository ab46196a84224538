import { OPERATIONS } from '../../../src/contract/operations.ts';
import { JsonResponse, LightRequest } from '../world/http.mjs';

export const ORIGIN = 'http://127.0.0.1';

function requestOf(name, input) {
  const { method, path, media } = OPERATIONS[name];
  const fields = { ...input };
  const url = path.replace(/\{(\w+)\}/g, (_, field) => {
    delete fields[field];
    return input[field];
  });
  if (media?.request) return { method, url, body: fields.content };
  if (method !== 'GET' && method !== 'DELETE') return { method, url, body: JSON.stringify(fields) };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));
  return { method, url: `${url}?${query}`, headers: name === 'openSocket' ? { upgrade: 'websocket' } : {} };
}

async function bodyOf(response) {
  if (response.status === 101) return {};
  const isJson =
    response instanceof JsonResponse || response.headers.get('content-type')?.startsWith('application/json');
  return isJson ? response.json() : { text: await response.text() };
}

/** Calls the Worker's routes, and writes down what a caller could see: who asked what, when, and the answer. */
export class Caller {
  #network;
  /** No caller hangs up. */
  #signal = new AbortController().signal;

  constructor(network, history) {
    this.#network = network;
    this.history = history;
    this.timeline = network.timeline;
    this.faults = network.faults;
  }

  /** `holder` is a credential's `token`, and as `by` what the answer that issued it said about it. */
  call(name, holder, input = {}) {
    return this.exchange(name, holder, input, requestOf(name, input));
  }

  async exchange(op, { token, by }, input, { method, url, body, headers }, read = bodyOf) {
    const call = { op, by, input, startMs: Date.now() };
    this.history.calls.push(call);
    // The libraries behind the other routes need a real one.
    const request = new (url.startsWith('/v1/') ? LightRequest : Request)(ORIGIN + url, {
      method,
      body,
      signal: this.#signal,
      headers: {
        ...headers,
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-length': String(body.length) }),
      },
    });
    const response = await this.#network.fetch(request, call);
    Object.assign(call, { status: response.status, body: await read(response), endMs: Date.now() });
    const { error } = call.body;
    return { body: call.body, ok: !error, code: error?.code, wire: this.#network.wireOf(response) };
  }

  /** Not a call: a look at the storage itself, which alone can show that a deleted object was made again. */
  findStored() {
    return this.#network.findStored();
  }

  /** Every item of a list. */
  async list(name, holder, input = {}) {
    const items = [];
    for (let after; after !== null;) {
      const { body } = await this.call(name, holder, { ...input, limit: 1000, after });
      if (body.error) throw new Error(`${name} was refused with ${body.error.code}`);
      items.push(...body.items);
      after = body.next;
      // The history would otherwise hold each of them twice.
      body.items = [];
    }
    return items;
  }
}

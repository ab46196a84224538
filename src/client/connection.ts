import { parseJson } from '../contract/json.ts';
import type { Operation } from '../contract/operation.ts';
import { type Refusal, refusal } from '../contract/refusals.ts';
import { LeaseholdError } from './errors.ts';

export interface ClientOptions {
  url: string;
  /** An admin, owner or agent key, or a turn or device token. */
  credential: string;
  /** The purpose of requests made with a bare agent key. */
  purpose?: string;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** Calls one JSON operation over HTTP. */
export async function callOperation(
  client: ClientOptions,
  operation: Operation,
  input: object,
  options: CallOptions = {},
): Promise<unknown> {
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = operation.path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(fields.get(name));
    fields.delete(name);
    return encodeURIComponent(value);
  });
  const url = new URL(client.url.replace(/\/$/, '') + path);
  const hasBody = operation.method !== 'GET' && operation.method !== 'DELETE';
  if (!hasBody) for (const [name, value] of fields) url.searchParams.set(name, String(value));
  const response = await (client.fetch ?? fetch)(url.href, {
    method: operation.method,
    headers: {
      authorization: `Bearer ${client.credential}`,
      ...(client.purpose && { 'leasehold-purpose': client.purpose }),
    },
    body: hasBody ? JSON.stringify(Object.fromEntries(fields)) : undefined,
    signal: options.signal,
  });
  const body = parseJson(await response.text());
  if (response.ok) return body;
  throw new LeaseholdError(
    (body as { error?: Refusal }).error ?? refusal('unavailable', `The service answered ${response.status}.`),
  );
}

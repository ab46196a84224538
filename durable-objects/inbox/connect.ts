import type { AuditContext } from '../../src/contract/events.ts';
import { type Failure, Refused } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { DEADLINES_MS, type Objects } from '../objects.ts';
import { awaitObject } from '../storage/remote.ts';
import type { Proof } from './devices.ts';

export interface Connect {
  proof: Proof;
  ackMs: number;
  audit: AuditContext;
}

// A WebSocket cannot cross RPC, so this one call to an inbox is a fetch. These are its two ends.
const HEADER = 'leasehold-connect';

export async function connectSocket(
  env: Env,
  objects: Objects,
  agent: string,
  connect: Connect,
): Promise<WebSocket> {
  const headers = { upgrade: 'websocket', [HEADER]: encodeURIComponent(JSON.stringify(connect)) };
  const response = await awaitObject('connecting a socket', DEADLINES_MS.fromWorker, () =>
    env.INBOX.getByName(objects.nameOf(agent)).fetch('https://inbox.invalid/', { headers }),
  );
  if (response.webSocket) return response.webSocket;
  throw new Refused(await response.json<Failure>());
}

export const readConnect = (request: Request): Connect =>
  JSON.parse(decodeURIComponent(request.headers.get(HEADER) ?? '')) as Connect;

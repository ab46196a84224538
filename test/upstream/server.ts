// A server on loopback that does whatever a test says, and a way to talk to it.
import { onTestFinished } from 'vitest';
import { listen } from '../mcp/listen.mjs';
import { talkAt } from './talking.ts';

export interface Heard {
  verb: string;
  headers: Record<string, string>;
  id?: any;
  method?: string;
  params?: any;
  body: any;
}

export const rpc = (fields: object) => JSON.stringify({ jsonrpc: '2.0', ...fields });
export const event = (fields: object) => `data: ${rpc(fields)}\n\n`;
export const SSE = { 'content-type': 'text/event-stream' };

/** A script returns the result, or writes the response itself. */
export async function serve(script: (heard: Heard, res: any) => unknown) {
  const log: Heard[] = [];
  const { url, stop } = await listen(async (req: any, res: any) => {
    const body = JSON.parse(Buffer.concat(await req.toArray()).toString() || '{}');
    const heard = { ...body, body, verb: req.method, headers: req.headers };
    log.push(heard);
    const result = await script(heard, res);
    if (res.headersSent || res.destroyed) return;
    if (body.id === undefined || !body.method) res.writeHead(202).end();
    else res.writeHead(200, { 'content-type': 'application/json' }).end(rpc({ id: body.id, result }));
  });
  onTestFinished(stop);
  return { url, stop, log, talk: talkAt(url), said: () => log.map(({ method, verb }) => method ?? verb) };
}

export const forever = () => new Promise(() => undefined);

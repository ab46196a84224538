// The least that a durable accept can cost here: Hono and zod, one object call and one insert.
import { DurableObject } from 'cloudflare:workers';
import { Hono } from 'hono';
import { z } from 'zod';

const Send = z.strictObject({ sessionId: z.string(), payload: z.unknown() });

export class Store extends DurableObject {
  constructor(ctx, env) {
    super(ctx, env);
    ctx.storage.sql.exec(
      'CREATE TABLE IF NOT EXISTS messages (seq INTEGER PRIMARY KEY, payload TEXT NOT NULL)',
    );
  }

  insert(payload) {
    return this.ctx.storage.sql.exec('INSERT INTO messages (payload) VALUES (?) RETURNING seq', payload).one()
      .seq;
  }
}

export default new Hono().post('/v1/messages', async (c) => {
  const { sessionId, payload } = Send.parse(await c.req.json());
  return c.json({ seq: await c.env.STORE.getByName(sessionId).insert(JSON.stringify(payload)) }, 202);
});

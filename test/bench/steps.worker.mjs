// The floor, and then in steps what the shape of a send adds to it, with none of Leasehold's code but its schema.
import { DurableObject } from 'cloudflare:workers';
import { Hono } from 'hono';
import { z } from 'zod';
import { SESSION_SCHEMA } from '../../durable-objects/session/schema.ts';

const Send = z.strictObject({ sessionId: z.string(), payload: z.unknown() });
const ID = '0'.repeat(36);
const TURN = { id: ID, keyId: ID, traceId: ID, purpose: 'default', expiresMs: 0 };
/** About the size of a session's state, with the audit events that wait in it. */
const STATE = 'x'.repeat(2000);

export class Turns extends DurableObject {
  read() {
    return TURN;
  }
}

export class Store extends DurableObject {
  #seq = 0;

  constructor(ctx, env) {
    super(ctx, env);
    const plain = 'CREATE TABLE messages (seq INTEGER PRIMARY KEY, payload TEXT NOT NULL)';
    const cells = "CREATE TABLE cells (json TEXT); INSERT INTO cells VALUES ('')";
    for (const step of [plain, cells, ...SESSION_SCHEMA]) ctx.storage.sql.exec(step);
  }

  insert(payload) {
    this.ctx.storage.sql.exec('INSERT INTO messages (payload) VALUES (?)', payload);
    return ++this.#seq;
  }

  accept(payload, turn) {
    const { storage } = this.ctx;
    const seq = ++this.#seq;
    storage.transactionSync(() => {
      storage.sql.exec(
        `INSERT INTO deliveries (seq, message_id, state, ready, wake_ms, created_ms, expires_ms, parked, purpose,
           trace_id, context, payload_bytes, payload) VALUES (?1, ?2, 'queued', 2, ?3, ?3, ?3, 0, ?4, ?5, ?6, 1024, ?7)`,
        ...[
          seq,
          String(seq).padStart(36, '0'),
          Date.now(),
          turn.purpose,
          turn.traceId,
          JSON.stringify(turn),
          payload,
        ],
      );
      storage.sql.exec('UPDATE cells SET json = ?', seq + STATE);
    });
    return seq;
  }
}

export default new Hono().post('/v1/messages', async (c) => {
  const { sessionId, payload } = Send.parse(await c.req.json());
  const turn = await c.env.TURNS.getByName('alice').read();
  const store = c.env.STORE.getByName(sessionId);
  const text = JSON.stringify(payload);
  return c.json({ seq: await (c.env.STEP === 'call' ? store.insert(text) : store.accept(text, turn)) }, 202);
});

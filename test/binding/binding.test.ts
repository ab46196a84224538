import { exports } from 'cloudflare:workers';
import { describe, expect, it } from 'vitest';
import example from '../../examples/09-service-binding/worker.ts';
import { verifyAudit } from '../../src/client/verify-audit.ts';
import type { LeaseholdBinding } from '../../src/contract/binding.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { OPERATIONS } from '../../src/contract/operations.ts';
import { unwrap } from '../../src/contract/refusals.ts';
import { jwks, logged } from '../durable-objects/ledger/log.ts';
import { can, http, sendTo, take, workspace } from '../support/world.ts';

const binding = (exports as any).Leasehold as LeaseholdBinding;
const refusedAs = (code: string) => ({ ok: false, error: { code } });

describe('the service binding', () => {
  it('has every operation but the socket, and each wants a credential', async () => {
    for (const name of Object.keys(OPERATIONS).filter((each) => each !== 'openSocket'))
      expect(await (binding as any)[name]('lh_owner_made_up'), name).toMatchObject(
        refusedAs('invalid_credential'),
      );
  });

  it.each([undefined, null, 7, {}, { credential: ['x'] }])('takes %j for no credential', async (as) => {
    expect(await binding.listAgents(as as never)).toMatchObject(refusedAs('invalid_credential'));
  });

  it('answers and refuses as HTTP does', async () => {
    const w = await workspace();
    const { alice, sessionId } = await w.pair();
    expect(unwrap(await binding.getSession(w.token, { id: sessionId }))).toEqual(
      await w.getSession({ id: sessionId }),
    );
    const input = { to: 'carol', payload: 1 };
    const overHttp = await http('/v1/messages', {
      method: 'POST',
      token: alice.token,
      body: JSON.stringify(input),
    });
    const { error } = await overHttp.json<any>();
    expect({ ...(await binding.send(alice.token, input)) }).toMatchObject({ ok: false, error });
    await logged(w, { code: 'no_matching_grant' }, 2);
  });

  it("takes a bare key's purpose", async () => {
    const w = await workspace();
    const { alice, device, sessionId } = await w.pair();
    unwrap(await binding.send({ credential: alice.token, purpose: 'review' }, { sessionId, payload: 1 }));
    expect(await take(device, 1)).toMatchObject([{ purpose: 'review' }]);
    const odd = { credential: alice.token, purpose: 7 as never };
    expect(await binding.send(odd, { sessionId, payload: 1 })).toMatchObject(refusedAs('invalid_request'));
  });

  it('carries an integer too long for a double as a bigint, both ways', async () => {
    const { turn, device, sessionId } = await (await workspace()).pair();
    const body = `{"sessionId":"${sessionId}","payload":{"ids":[12345678901234567891]}}`;
    await http('/v1/messages', { method: 'POST', token: turn.token, body });
    const { items } = unwrap(await binding.receive(device.token, { waitSeconds: 30 }));
    expect(items[0]?.payload).toEqual({ ids: [12345678901234567891n] });

    unwrap(await binding.send(turn.token, { sessionId, payload: [-12345678901234567891n, 5n] }));
    const received = await http('/v1/inbox/receive', {
      method: 'POST',
      token: device.token,
      body: '{"waitSeconds":30}',
    });
    expect(await received.text()).toContain('"payload":[-12345678901234567891,5]');
  });

  it('refuses what JSON cannot say, and what no body could hold', async () => {
    const { turn, sessionId } = await (await workspace()).pair();
    const cycle: unknown[] = [];
    cycle.push(cycle);
    let doubled: unknown = 'x';
    for (let level = 0; level < 50; level++) doubled = [doubled, doubled];
    const send = (payload: unknown) => binding.send(turn.token, { sessionId, payload });
    for (const payload of [new Map(), new Date(), NaN, new Uint8Array(1)])
      expect(await send({ payload })).toMatchObject(refusedAs('invalid_request'));
    for (const payload of [cycle, doubled]) expect(await send(payload)).toMatchObject(refusedAs('too_large'));
    const messages = Array.from({ length: 20 }, () => ({ payload: 'x'.repeat(LIMITS.payloadBytes - 2) }));
    expect(await binding.sendBatch(turn.token, { sessionId, messages })).toMatchObject(
      refusedAs('too_large'),
    );
    expect(await binding.sendBatch(turn.token, { sessionId, messages: messages.slice(5) })).toMatchObject({
      ok: true,
    });
    for (const input of [null, 'text', [], { sessionId, payload: 1, extra: 1 }])
      expect(await binding.send(turn.token, input as never)).toMatchObject(refusedAs('invalid_request'));
  });

  it('carries the bytes of a file and the stream of an export', async () => {
    const w = await workspace();
    const writer = await w.agent('writer', can('files', '*'));
    const content = new Uint8Array([0, 255, 128]);
    unwrap(await binding.putFile(writer.token, { path: 'a/b.bin', content }));
    expect(unwrap(await binding.getFile(writer.token, { path: 'a/b.bin' })).content).toEqual(content);
    await logged(w, { type: 'file.read' });
    const verdict = await verifyAudit(unwrap(await binding.exportAudit(w.token)), await jwks());
    expect(verdict.ok && verdict.events).toBeGreaterThan(1);
  });

  it('opens a socket through fetch', async () => {
    const { turn, device, sessionId } = await (await workspace()).pair();
    const headers = { upgrade: 'websocket', authorization: `Bearer ${device.token}` };
    const socket = (await binding.fetch('https://leasehold/v1/inbox/socket', { headers })).webSocket!;
    const frame = new Promise<any>((resolve) =>
      socket.addEventListener('message', ({ data }) => resolve(JSON.parse(data as string))),
    );
    socket.accept();
    await turn.send({ sessionId, payload: 'hello' });
    expect(await frame).toMatchObject({ type: 'message', message: { payload: 'hello' } });
    socket.close(1000);
  });
});

describe('the example Worker', () => {
  it('sends what it is given, and passes on the refusal once its grant is revoked', async () => {
    const w = await workspace();
    const reviewer = await w.agent('reviewer');
    const intake = await w.agent('intake', sendTo('reviewer'));
    const post = () =>
      example.fetch(new Request('https://intake', { method: 'POST', body: 'Draft' }), {
        LEASEHOLD: binding,
        AGENT_KEY: intake.token,
      });
    expect((await post()).status).toBe(202);
    expect(await take(reviewer, 1)).toMatchObject([
      { sender: 'intake', purpose: 'review', payload: { text: 'Draft' } },
    ]);
    await w.revokeGrant({ id: intake.grantId });
    expect(await (await post()).json()).toMatchObject({ code: 'no_matching_grant' });
  });
});

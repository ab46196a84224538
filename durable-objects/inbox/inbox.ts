import type { AuditContext } from '../../src/contract/events.ts';
import type { Ack, Acked } from '../../src/contract/inbox.ts';
import { ok, refusal, type RefusalCode, type Result } from '../../src/contract/refusals.ts';
import type { Route } from '../../src/contract/sessions.ts';
import { randomHex } from '../../src/crypto/ids.ts';
import type { Party } from '../../src/transport/party.ts';
import type { Env } from '../env.ts';
import type { Notice } from '../session/aftermath.ts';
import type { Dispatched } from '../session/dispatch.ts';
import { RateLimit } from '../storage/rate-limit.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { collect, type Taker, type Wish } from './collect.ts';
import { readConnect } from './connect.ts';
import { Devices, type KeyProof, type Names, type Proof, type Receiver } from './devices.ts';
import { FALLBACK_PUSH_MS, Flags } from './flags.ts';
import { readFrame } from './frames.ts';
import type { Host } from './host.ts';
import { Polls } from './polls.ts';
import { Push } from './push.ts';
import { relayAcks } from './relay-acks.ts';
import { INBOX_SCHEMA } from './schema.ts';
import { Socket, Sockets } from './sockets.ts';

type Effect = { sessionId: string } & (
  { type: 'route'; route: Route } | { type: 'release'; holder: string; nonce: string }
);

export type Poll = Pick<Wish, 'most' | 'ackMs' | 'senders'> & {
  /** False when the same request looks again after a wait. */
  isNewRequest: boolean;
};

const ROUTE_KEYS = 'route/';
const NORMAL_CLOSURE = 1000;

/** An agent's current device, and which sessions have mail for it. Payloads pass through and are never stored. */
export class Inbox extends StoredObject {
  readonly #devices = new Devices(this.db, this.ownId);
  readonly #flags = new Flags(this.db);
  readonly #sockets = new Sockets(this.ctx);
  readonly #rate = new RateLimit(this.env);
  readonly #outbox = this.openOutbox<Effect>((effect) => this.#tellSession(effect));
  readonly #host: Host = {
    db: this.db,
    flags: this.#flags,
    sockets: this.#sockets,
    commit: (work) => this.commit(work),
    admit: (proof) => this.read((nowMs) => this.#devices.admit(proof, nowMs)),
    collect: (wish, taker) => this.#collect(wish, taker),
    giveBack: (holder, sessionIds) => this.#giveBack(holder, sessionIds),
  };
  readonly #push = new Push(this.#host);
  readonly #polls = new Polls(this.#host);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'inbox',
      schema: INBOX_SCHEMA,
      whenAbsent: refusal('invalid_credential', 'The agent has no device.'),
    });
  }

  /** `complete` is true once every session that was frozen to an older route has ended. */
  async registerDevice(
    key: KeyProof,
    names: Names,
    tokenHash: string,
    audit: AuditContext,
  ): Promise<Result<{ route: Route; complete: boolean }>> {
    const claimed = this.establish(audit, (nowMs) => {
      const route = this.#announcing(audit, () => this.#devices.claim(key, names, nowMs));
      this.#devices.addToken(tokenHash, key, nowMs);
      this.journal.record(audit, { details: { ...route } });
      return route;
    });
    if (!claimed.ok) return claimed;
    this.#dropRefused();
    return ok({ route: claimed.value, complete: await this.#outbox.deliverUnder(ROUTE_KEYS) });
  }

  async receive(
    proof: Proof,
    { isNewRequest, ...poll }: Poll,
    audit: AuditContext,
  ): Promise<Result<Dispatched[]>> {
    const hadDevice = this.db.exists && this.#devices.route !== null;
    const admitted = this.#admit(proof, audit, isNewRequest);
    if (!admitted.ok) return admitted;
    // The receive that registers a device also finds what was parked for it.
    if (!hadDevice) await this.#outbox.deliverUnder(ROUTE_KEYS);
    this.#push.reclaim();
    return this.#polls.take(proof, { ...poll, route: admitted.value.route });
  }

  /** Says whether to look again. It hands nothing out, so a caller that has gone away costs no message an attempt. */
  async waitForMail(proof: Proof, waitMs: number, senders?: string[]): Promise<Result<boolean>> {
    return ok(await this.#polls.wait(proof, waitMs, senders));
  }

  async acknowledge(proof: Proof, acks: Ack[], context: AuditContext): Promise<Result<Acked[]>> {
    const admitted = this.#admit(proof, context);
    if (!admitted.ok) return admitted;
    const { keyId, route } = admitted.value;
    const audit = { ...context, keyId };
    const items = await relayAcks(
      this.objects,
      { agent: this.ownId, route, acks, audit },
      {
        notice: (sessionId, notice) => this.#takeNotice(sessionId, notice),
        unanswered: ({ sessionId, messageId, error }) =>
          this.commit(() => this.journal.recordRefusal({ ...audit, sessionId, messageId }, error)),
      },
    );
    return ok(items);
  }

  /** Registers a session and tells it the route in one transaction, so that no move can fall between the two. */
  register(sessionId: string, sender: string): Result<Route | null> {
    return this.establish(null, () => {
      this.#flags.register(sessionId, sender);
      return this.#devices.route;
    });
  }

  notice(sessionId: string, number: number): Result<void> {
    if (this.db.exists) this.#takeNotice(sessionId, { hasMail: true, number });
    return ok(undefined);
  }

  sessionEnded(sessionId: string, code: RefusalCode): Result<void> {
    const result = this.establish(null, () => {
      this.#flags.forget(sessionId);
      this.#push.forget(sessionId);
    });
    for (const socket of this.#sockets.open) socket.send({ type: 'revoked', sessionId, code });
    return result;
  }

  updateParty(party: Party): Result<void> {
    const result = this.establish(null, () => this.#devices.updateParty(party));
    this.#dropRefused();
    return result;
  }

  revokeKey(keyId: string): Result<void> {
    const result = this.establish(null, () => this.#devices.revokeKey(keyId));
    this.#dropRefused();
    return result;
  }

  override fetch(request: Request): Response {
    const { proof, ackMs, audit } = readConnect(request);
    const admitted = this.#admit(proof, audit);
    if (!admitted.ok) return Response.json(admitted);
    this.#push.reclaim();
    const accepted = this.decide(audit, () => {
      this.#sockets.requireRoom();
      this.journal.record(audit, { keyId: admitted.value.keyId });
      return this.#sockets.accept(proof, ackMs);
    });
    if (!accepted.ok) return Response.json(accepted);
    this.#offerMail();
    return new Response(null, { status: 101, webSocket: accepted.value });
  }

  override async webSocketMessage(ws: WebSocket, data: string | ArrayBuffer): Promise<void> {
    const socket = new Socket(ws);
    if (!this.#push.admit(socket)) return;
    const wasBlocked = socket.freeMs > 0;
    socket.heard();
    if (wasBlocked) this.#offerMail();
    const frame = readFrame(data);
    if (frame.type === 'error') return socket.send(frame);
    const { acks, id } = frame;
    const acked = await this.acknowledge(socket.attachment.proof, acks, {
      type: 'message.ack',
      agent: this.ownId,
    });
    socket.send(
      acked.ok ? { type: 'acked', items: acked.value, id } : { type: 'error', error: acked.error, id },
    );
  }

  override webSocketClose(ws: WebSocket): void {
    this.#push.close(new Socket(ws), NORMAL_CLOSURE, 'closed');
  }

  override webSocketError(ws: WebSocket): void {
    this.webSocketClose(ws);
  }

  protected chores(): Chore[] {
    return [this.#outbox, this.#push];
  }

  /** An agent key's first receive registers its device, so only that kind of proof may create storage. */
  #admit(proof: Proof, audit: AuditContext, isNewRequest = true): Result<Receiver> {
    const admit = (nowMs: number): Receiver => {
      const receiver = this.#announcing(audit, () => this.#devices.admit(proof, nowMs));
      if (isNewRequest) this.#rate.admit(nowMs);
      return receiver;
    };
    return 'keyId' in proof ? this.establish(audit, admit) : this.decide(audit, admit);
  }

  /** Runs work that may change the route, and if it does, tells every session in the same transaction. */
  #announcing<T>(audit: AuditContext, work: () => T): T {
    const before = this.#devices.route;
    const value = work();
    const { route } = this.#devices;
    if (!route || route.epoch === before?.epoch) return value;
    this.journal.record(audit, { type: before ? 'device.move' : 'device.appear', details: { ...route } });
    for (const sessionId of this.#flags.registered())
      this.#outbox.add(ROUTE_KEYS + sessionId, { type: 'route', sessionId, route });
    return value;
  }

  #dropRefused(): void {
    this.#push.closeRefused();
    this.#polls.wake();
  }

  #takeNotice(sessionId: string, { hasMail, number }: Notice): void {
    if (!hasMail) return;
    this.commit((nowMs) => this.#flags.raise(sessionId, number, nowMs), FALLBACK_PUSH_MS);
    this.#offerMail();
  }

  #offerMail(): void {
    this.#polls.wake();
    if (this.#sockets.open.length > 0) this.ctx.waitUntil(this.#push.run());
  }

  #collect(wish: Omit<Wish, 'agent'>, taker: Taker): Promise<void> {
    return collect(
      { flags: this.#flags, objects: this.objects, commit: (work) => this.commit(work, FALLBACK_PUSH_MS) },
      { ...wish, agent: this.ownId },
      taker,
    );
  }

  #giveBack(holder: string, sessionIds: string[]): void {
    // A release that is already on its way may have come too early, and must not be taken for this one.
    const nonce = randomHex();
    for (const sessionId of sessionIds)
      this.#outbox.add(`release/${sessionId}/${holder}`, { type: 'release', sessionId, holder, nonce });
  }

  async #tellSession(effect: Effect): Promise<void> {
    const session = this.objects.session(effect.sessionId);
    const answer =
      effect.type === 'route' ? session.learnRoute(effect.route) : session.release(effect.holder);
    this.#takeNotice(effect.sessionId, (await answer).notice);
  }
}

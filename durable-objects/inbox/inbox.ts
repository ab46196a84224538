import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Ack, Acked } from '../../src/contract/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import {
  asFailure,
  ok,
  refusal,
  type RefusalCode,
  type Result,
  unwrap,
} from '../../src/contract/refusals.ts';
import type { Route } from '../../src/contract/sessions.ts';
import { mintId, randomHex } from '../../src/crypto/ids.ts';
import type { Party } from '../../src/transport/party.ts';
import { RECALLED } from '../../src/transport/recall.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import type { Dispatched, Notice } from '../session/protocol.ts';
import { RateLimit } from '../storage/rate-limit.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { Devices, type Receiver } from './devices.ts';
import { readFrame } from './frames.ts';
import type { InboxParts } from './parts.ts';
import { Polls } from './polls.ts';
import {
  type Connect,
  CONNECT_HEADER,
  type InboxProtocol,
  type KeyProof,
  type Names,
  type Poll,
  type Proof,
} from './protocol.ts';
import { Push } from './push.ts';
import { FALLBACK_PUSH_MS, ReadySessions } from './ready-sessions.ts';
import { relayAcks } from './relay-acks.ts';
import { INBOX_SCHEMA } from './schema.ts';
import { Socket, Sockets } from './sockets.ts';
import { Tickets } from './tickets.ts';

type Effect = { sessionId: string } & (
  | { type: 'route'; route: Route }
  | { type: 'release'; holder: string; neverLeft?: boolean; nonce: string; untilMs: number }
);

const ROUTE_KEYS = 'route/';
const NORMAL_CLOSURE = 1000;

/** An agent's current device, and which sessions have mail for it. Payloads pass through and are never stored. */
export class Inbox extends StoredObject implements Served<InboxProtocol> {
  readonly #devices = new Devices(this.db, this.ownId);
  readonly #tickets = new Tickets(this.db);
  readonly #ready = new ReadySessions(this.db);
  readonly #sockets = new Sockets(this.ctx);
  readonly #rate = new RateLimit(this.ctx, this.env, this.ownId, (id) => this.objects.inbox(id));
  readonly #outbox = this.openOutbox<Effect>((effect) => this.#tellSession(effect));
  readonly #parts: InboxParts = {
    agent: this.ownId,
    db: this.db,
    objects: this.objects,
    ready: this.#ready,
    sockets: this.#sockets,
    transaction: (work, alarmSlackMs) => unwrap(this.transaction({ alarmSlackMs }, work)),
    admit: (proof) => this.read(({ nowMs }) => this.#devices.admit(proof, nowMs)),
    giveBack: (...given) => this.#giveBack(...given),
  };
  readonly #push = new Push(this.#parts);
  readonly #polls = new Polls(this.#parts);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'inbox',
      schema: INBOX_SCHEMA,
      whenAbsent: refusal('invalid_credential', 'The agent has no device.'),
    });
  }

  async registerDevice(
    key: KeyProof,
    names: Names,
    tokenHash: string,
    audit: AuditContext,
  ): Promise<Result<{ route: Route; complete: boolean }>> {
    const claimed = this.transaction({ audit, evenIfEmpty: true }, ({ nowMs }) => {
      const route = this.#announcing(audit, () => this.#devices.claim(key, names, nowMs));
      this.#devices.addToken(tokenHash, key, nowMs);
      this.journal.record(audit, { details: { ...route } });
      return route;
    });
    if (!claimed.ok) return claimed;
    this.#dropRefused();
    return ok({ route: claimed.value, complete: await this.#outbox.deliverUnder(ROUTE_KEYS) });
  }

  addTicket(proof: Proof, hash: string, audit: AuditContext): Result<number> {
    const admitted = this.#admit(proof, audit);
    if (!admitted.ok) return admitted;
    return this.transaction(({ journal, nowMs }) => {
      journal.record(audit, { keyId: admitted.value.keyId });
      return this.#tickets.add(hash, proof, nowMs);
    });
  }

  async receive(
    proof: Proof,
    { id = mintId('poll'), isNewRequest, ...poll }: Poll,
    audit: AuditContext,
  ): Promise<Result<Dispatched[]>> {
    const hadDevice = this.db.exists && this.#devices.route !== null;
    const admitted = this.#admit(proof, audit, isNewRequest);
    if (!admitted.ok) return admitted;
    // The receive that registers a device also finds what was parked for it.
    if (!hadDevice) await this.#outbox.deliverUnder(ROUTE_KEYS);
    this.#push.reclaim();
    return this.#polls.take(proof, { ...poll, holder: id, route: admitted.value.route });
  }

  undoPoll(id: string): Result<void> {
    return this.transaction(({ nowMs }) => this.#giveBack(id, this.#ready.recentlyPulled(nowMs), true));
  }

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
      (sessionId, notice) => this.#takeNotice(sessionId, notice),
      ({ sessionId, messageId, error }) =>
        void this.transaction(() => this.journal.recordRefusal({ ...audit, sessionId, messageId }, error)),
    );
    return ok(items);
  }

  chargeFamily(requests: number): Result<number> {
    return ok(this.#rate.chargeFamily(requests, Date.now()));
  }

  register(sessionId: string, sender: string): Result<Route | null> {
    return this.transaction(EVEN_IF_EMPTY, () => {
      this.#ready.register(sessionId, sender);
      return this.#devices.route;
    });
  }

  notice(sessionId: string, number: number): Result<void> {
    if (this.db.exists) this.#takeNotice(sessionId, { hasMail: true, number });
    return ok(undefined);
  }

  sessionEnded(sessionId: string, code: RefusalCode): Result<void> {
    const result = this.transaction(EVEN_IF_EMPTY, () => this.#ready.forget(sessionId));
    for (const socket of this.#sockets.open) socket.send({ type: 'revoked', sessionId, code });
    return result;
  }

  messagesRecalled(sessionId: string, messageIds: string[]): Result<void> {
    for (const socket of this.#sockets.open)
      socket.send({ type: 'recalled', sessionId, messageIds, code: RECALLED.code });
    return ok(undefined);
  }

  updateParty(party: Party): Result<void> {
    const result = this.transaction(EVEN_IF_EMPTY, () => this.#devices.updateParty(party));
    this.#dropRefused();
    return result;
  }

  revokeKey(keyId: string): Result<void> {
    const result = this.transaction(EVEN_IF_EMPTY, () => this.#devices.revokeKey(keyId));
    this.#dropRefused();
    return result;
  }

  override fetch(request: Request): Response {
    const {
      proof: given,
      ackMs,
      audit,
    } = JSON.parse(decodeURIComponent(request.headers.get(CONNECT_HEADER) ?? '')) as Connect;
    const redeemed = this.transaction(({ nowMs }) => this.#tickets.redeem(given, nowMs));
    const proof = redeemed.ok ? redeemed.value : given;
    const admitted = this.#admit(proof, audit);
    if (!admitted.ok) return Response.json(admitted);
    this.#push.reclaim();
    const accepted = this.transaction({ audit }, () => {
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

  /** A push that a notice began still writes what its sessions answer. */
  protected override hasOpenWork(): boolean {
    return this.#push.isRunning;
  }

  protected alarmJobs(): AlarmJob[] {
    return [this.#outbox, this.#push];
  }

  /** An agent key's first receive registers its device, so only that kind of proof may create storage. */
  #admit(proof: Proof, audit: AuditContext, isNewRequest = true): Result<Receiver> {
    return this.transaction({ audit, evenIfEmpty: 'keyId' in proof }, ({ nowMs }) => {
      const receiver = this.#announcing(audit, () => this.#devices.admit(proof, nowMs));
      if (isNewRequest) this.#rate.admit(nowMs);
      return receiver;
    });
  }

  /** Runs work that may change the route, and if it does, tells every session in the same transaction. */
  #announcing<T>(audit: AuditContext, work: () => T): T {
    const before = this.#devices.route;
    const value = work();
    const { route } = this.#devices;
    if (!route || route.epoch === before?.epoch) return value;
    this.journal.record(audit, { type: before ? 'device.move' : 'device.appear', details: { ...route } });
    for (const sessionId of this.#ready.registered())
      this.#outbox.add(ROUTE_KEYS + sessionId, { type: 'route', sessionId, route });
    return value;
  }

  /** Ends every socket and wait whose credential is no longer good. */
  #dropRefused(): void {
    for (const socket of this.#sockets.open) this.#push.admit(socket);
    this.#polls.wake();
  }

  #takeNotice(sessionId: string, { hasMail, number }: Notice): void {
    if (!hasMail) return;
    this.#parts.transaction(() => this.#ready.raise(sessionId, number, Date.now()), FALLBACK_PUSH_MS);
    this.#offerMail();
  }

  #offerMail(): void {
    this.#polls.wake();
    if (this.#sockets.open.length > 0) this.ctx.waitUntil(this.#push.run());
  }

  #giveBack(holder: string, sessionIds: string[], neverLeft?: boolean): void {
    // A release that is already on its way may have come too early, and must not be taken for this one.
    const nonce = randomHex();
    // By then the ack deadline has done the same.
    const untilMs = Date.now() + LIMITS.ackSeconds.most * 1000;
    const release = { holder, neverLeft, nonce, untilMs };
    for (const sessionId of sessionIds)
      this.#outbox.add(`release/${sessionId}/${holder}`, { type: 'release', sessionId, ...release });
  }

  async #tellSession(effect: Effect): Promise<void> {
    const session = this.objects.session(effect.sessionId);
    const answer =
      effect.type === 'route'
        ? session.learnRoute(effect.route)
        : session.release(effect.holder, effect.neverLeft);
    const told = await answer.then(ok, asFailure);
    // A session that has been cleaned up has nothing left to hear.
    if (!told.ok && told.error.code === 'not_found') return;
    this.#takeNotice(effect.sessionId, unwrap(told).notice);
  }
}

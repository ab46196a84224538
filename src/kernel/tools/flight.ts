// One request on its way to an upstream and back. The agent's object knows of it meanwhile, so a take-back finds it.
import type { CallBegun, Cleared } from '../../../durable-objects/agent/protocol.ts';
import { settingsOf, type StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { millis } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import { asFailure, failure, Refused } from '../../contract/refusals.ts';
import { needOf, type Origin } from '../../tasks/job.ts';
import { CANCELLED } from '../../tasks/life.ts';
import type { Answer } from '../../upstream/answers.ts';
import {
  type Connection,
  isSessionGone,
  type RequestOptions,
  type UpstreamSession,
} from '../../upstream/connection.ts';
import { type Cause, causeOf, mayHaveRun } from '../../upstream/failures.ts';
import type { JsonObject } from '../../upstream/json.ts';
import type { RpcAnswer } from '../../upstream/rpc.ts';
import { talkTo } from '../../upstream/talk.ts';
import { OVER, TIMED_OUT } from '../../upstream/waiting.ts';
import type { Permit } from '../authorize.ts';
import type { Call } from '../call.ts';
import { failureOf, unresolved } from '../failures.ts';
import { lastGate } from '../last-gate.ts';
import { mcpSessionOf, requestNameOf, watchRequest } from '../mcp-session.ts';
import { callerClaimsOf, capabilitiesOf, handshakeCapabilitiesOf, holderOf } from './callers.ts';
import { note } from './catalog.ts';
import { findUpstream, requireSame } from './find-upstream.ts';
import { listenersOf } from './listeners.ts';

/** Sends one message, once all that has to come before it is done. */
export type Depart = (send: (options: RequestOptions) => Promise<RpcAnswer>) => Promise<RpcAnswer>;

export interface Outbound {
  upstream: StoredUpstream;
  isModern: boolean;
  /** What the agent wrote, for the receipt. */
  sent: JsonObject;
  /** The same, ready to scan. Only a trusted upstream's exchange asks for it. */
  outgoing: () => Uint8Array;
  origin: Origin;
  /** Set if the request has waited for the upstream's list since it was admitted. */
  hasWaited?: boolean;
  /** The question that it answers. */
  question?: { id: string; session?: UpstreamSession };
  converse: (depart: Depart, connection: Connection) => Promise<Answer>;
}

/** These say nothing of whether the upstream is still the server that it was. */
const ORDINARY_CAUSES: (Cause | undefined)[] = [undefined, 'abandoned', 'timeout', 'rate_limited'];

export class Flight {
  /** Whether the request may have run. */
  hasLeft = false;
  isRenewed = false;
  /** Whether its answer is untrusted. */
  tainted = true;
  /** When the agent's object put it on record. Never, while that runs a release that keeps no calls or sessions. */
  beganMs: number | undefined;
  readonly meter = { bytes: 0, ms: 0 };
  readonly #call: Call<'turn'>;
  readonly #permit: Permit;
  readonly #outbound: Outbound;
  readonly #begun: Pick<CallBegun, 'receiptId' | 'method' | 'jobId'>;
  readonly #stop = new AbortController();
  #departures = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    call: Call<'turn'>,
    permit: Permit,
    outbound: Outbound,
    begun: Pick<CallBegun, 'receiptId' | 'method' | 'jobId'>,
  ) {
    this.#call = call;
    this.#permit = permit;
    this.#outbound = outbound;
    this.#begun = begun;
  }

  /** `settle` runs while the answer still counts against the memory that upstreams may fill. */
  async run<T>(settle: (answer: Answer) => Promise<T>): Promise<T> {
    const { objects, client, signal } = this.#call;
    const { upstream, converse } = this.#outbound;
    const stop = this.#stop.signal;
    // Before 2026 a client that hangs up has not cancelled.
    const ends = client?.isModern && signal ? AbortSignal.any([stop, signal]) : stop;
    const talk = {
      seconds: LIMITS.upstreamSeconds.most,
      signal: ends,
      meter: this.meter,
      caller: callerClaimsOf(this.#call),
      afterWaiting: async () => {
        this.hasLeft = false;
        await this.#gate();
        this.hasLeft = true;
      },
    };
    try {
      return await talkTo(objects.gateway, upstream, talk, async (connection) =>
        settle(await converse((send) => this.#depart(connection, send), connection)),
      );
    } catch (thrown) {
      const { error } = failureOf(this.#call.audit.type, thrown);
      this.hasLeft &&= mayHaveRun(error);
      if (causeOf(error) === 'abandoned') throw stop.aborted ? stop.reason : new Refused(failure(CANCELLED));
      if (!ORDINARY_CAUSES.includes(causeOf(error))) await note(this.#call, upstream, { isInDoubt: true });
      throw thrown instanceof Refused ? thrown : new Refused(failure(error));
    } finally {
      this.#stop.abort(OVER);
    }
  }

  async #depart(
    connection: Connection,
    send: Parameters<Depart>[0],
    gone?: string | null,
  ): Promise<RpcAnswer> {
    this.hasLeft = false;
    await this.#clear(connection, gone);
    const { receiptId: id } = this.#begun;
    const isTracked = this.beganMs !== undefined;
    const listeners =
      isTracked && listenersOf(this.#call, id, this.#outbound, (seconds) => this.#allow(seconds));
    const capabilities = capabilitiesOf(this.#call, true);
    const startMs = Date.now();
    this.#allow();
    this.hasLeft = true;
    try {
      return await send({ id, capabilities, ...listeners });
    } catch (thrown) {
      // On another session, an answer's id would name another question.
      if (this.isRenewed || !isTracked || this.#outbound.question) throw thrown;
      // guard: only-a-call-that-never-ran-is-sent-again
      if (!(await isSessionGone(connection, asFailure(thrown).error))) throw thrown;
    } finally {
      clearTimeout(this.#timer);
      this.meter.ms += Date.now() - startMs;
    }
    this.isRenewed = true;
    return this.#depart(connection, send, connection.session?.id);
  }

  /** Gives the upstream this long to say something more. */
  #allow(seconds = settingsOf(this.#outbound.upstream).timeoutSeconds): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#stop.abort(TIMED_OUT), millis(seconds));
  }

  /** Gets the request its session and puts it on record. After any wait it passes the last gate. */
  async #clear(connection: Connection, gone: string | null | undefined): Promise<void> {
    const { isModern, hasWaited, question } = this.#outbound;
    const isFirst = this.#departures++ === 0;
    if (hasWaited || !isFirst) await this.#gate();
    if (!isFirst && this.beganMs === undefined) return;
    const held = isModern ? undefined : (question?.session ?? holderOf(this.#call));
    let cleared = gone === undefined ? await this.#begin(held) : null;
    if (cleared === null) {
      const session = await this.#openSession(gone);
      await this.#gate();
      cleared = (await this.#begin(session)) ?? unresolved('authority_unresolved');
    }
    if (typeof cleared === 'boolean') {
      this.tainted = cleared;
      if (!isModern) await connection.initialize({}).then(() => this.#gate());
      return;
    }
    [this.tainted, connection.session] = [cleared.tainted, cleared.session];
    this.beganMs ??= cleared.atMs;
    // guard: overtaken-call-is-judged-again
    if (cleared.isStale) await this.#gate();
    if (isFirst)
      watchRequest(this.#call, this.#begun.receiptId, this.#stop.signal).catch((why: unknown) =>
        this.#stop.abort(why),
      );
  }

  async #gate(): Promise<void> {
    // guard: call-passes-the-last-gate
    await lastGate(this.#call, this.#permit);
    requireSame(await findUpstream(this.#call, this.#outbound.upstream.name), this.#outbound.origin);
  }

  #begin(session: CallBegun['session']): Promise<Cleared | null | boolean> {
    const { objects, credential, caller, audit } = this.#call;
    const { upstream, origin, outgoing, question } = this.#outbound;
    const { grantId } = this.#permit;
    const isFollowUp = this.#begun.jobId !== undefined || question !== undefined;
    const flight = {
      ...needOf(origin),
      grantId,
      purpose: caller.purpose,
      credential: caller.bare && 'hash' in credential ? { keyHash: credential.hash } : { turnId: caller.id },
      keyId: caller.keyId,
      isLive:
        caller.bare || isFollowUp || !caller.snapshot.grants.some(({ id, plain }) => id === grantId && plain),
      upstreamId: upstream.id,
      // Both were read before any grant was confirmed live.
      revision: Math.min(caller.bare ? caller.revision : Infinity, upstream.revision ?? 0),
      caller: callerClaimsOf(this.#call),
      request: question ? undefined : requestNameOf(this.#call),
    };
    const scanned = upstream.trust === 'trusted' ? outgoing() : null;
    return objects
      .agent(caller.agent)
      .beginCall({ ...this.#begun, questionId: question?.id, outgoing: scanned, flight, session }, audit);
  }

  #openSession(gone?: string | null): Promise<UpstreamSession> {
    const call = this.#call;
    const { agent, keyId } = call.caller;
    return call.objects.agent(agent).openUpstreamSession({
      upstream: this.#outbound.upstream,
      holder: holderOf(call),
      keyId,
      runId: call.caller.isOwnRun ? undefined : call.caller.traceId,
      openedBy: mcpSessionOf(call),
      capabilities: handshakeCapabilitiesOf(call, this.#outbound.upstream),
      caller: callerClaimsOf(call),
      gone,
    });
  }
}

import type { Ack, Acked, Message } from '../../contract/inbox.ts';
import { askedWaitMs, errorOf, hasCode, LeaseholdError } from '../errors.ts';
import type { Handler, TurnClient, TurnSettings } from '../interface.ts';
import { backoffMs, Notifier } from '../time.ts';
import { hasLapsed, isSafeWithoutTurn } from './lapsed-turn.ts';
import { failedWith, type Outcome, outcomeOf, isTransient } from './outcomes.ts';

/** What a job needs from the listener. */
export interface Services {
  handler: Handler;
  ack: (ack: Ack) => Promise<Acked>;
  openTurn: (message: Message, settings?: TurnSettings) => Promise<TurnClient>;
  reply: (message: Message, payload: unknown, signal: AbortSignal, token?: string) => Promise<unknown>;
  report: (error: unknown, message: Message) => void;
  /** The credential is dead, so the whole listener must end. */
  fail: (error: unknown) => void;
}

/** One message in this process: the `started` ack, then its handler, then the reply or the last ack. */
export class Job {
  /** `running` lasts until the reply is written. */
  phase: 'waiting' | 'starting' | 'running' | 'finishing' = 'waiting';
  readonly size: number;
  readonly #services: Services;
  readonly #abort = new AbortController();
  readonly #redelivered = new Notifier();
  #message: Message;
  #turn: Promise<TurnClient> | undefined;
  #renewedMs = Date.now();
  #isRenewing = false;
  #isHandled = false;

  constructor(message: Message, size: number, services: Services) {
    this.#message = message;
    this.size = size;
    this.#services = services;
  }

  get message(): Message {
    return this.#message;
  }

  get isAborted(): boolean {
    return this.#abort.signal.aborted;
  }

  abort(reason: unknown): void {
    this.#abort.abort(reason);
  }

  /** The message came again while it was still here. This job carries on under the new attempt. */
  redeliver(message: Message): void {
    if (message.attempt <= this.#message.attempt) return;
    this.#message = message;
    this.#redelivered.notify();
    void this.renew(0);
  }

  /** Never rejects. True if it let go of one attempt while a later one had already arrived, which is still to do. */
  async run(): Promise<boolean> {
    let { attempt } = this.#message;
    try {
      this.phase = 'starting';
      const { error } = await this.#retry(() => this.#ack({ outcome: 'started' }, attempt));
      if (!error && !this.isAborted) {
        this.phase = 'running';
        const outcome = await this.#handle().finally(() => this.#closeTurn());
        if (!outcome) return false;
        this.phase = 'finishing';
        attempt = this.#message.attempt;
        await this.#retry(() => this.#ack(outcome, attempt));
        if (outcome.outcome === 'done') return false;
      }
    } catch (thrown) {
      this.#handleError(thrown);
    }
    return !this.isAborted && this.#message.attempt > attempt;
  }

  /** Pushes the deadline back, if that was last done so long ago. The answer also tells if the session has ended. */
  async renew(afterMs: number): Promise<void> {
    const isDue = !this.#isRenewing && Date.now() - this.#renewedMs >= afterMs;
    if (!isDue || this.isAborted || (this.phase !== 'waiting' && this.phase !== 'running')) return;
    [this.#isRenewing, this.#renewedMs] = [true, Date.now()];
    try {
      // A missed deadline is no reason to stop: the result is still taken, and a redelivery joins this job.
      const { error } = await this.#ack({ outcome: this.phase === 'running' ? 'started' : 'received' });
      if (error?.kind === 'route') this.abort(new LeaseholdError(error));
    } catch (thrown) {
      if (!isTransient(thrown)) this.#handleError(thrown);
    } finally {
      this.#isRenewing = false;
    }
  }

  /** Tries once to give the message back. If that fails, its deadline does the same. */
  async handBack(delaySeconds?: number): Promise<void> {
    await this.#ack({ outcome: 'busy', delaySeconds }).catch(() => undefined);
  }

  /** The ack that is still owed, if any. */
  async #handle(): Promise<Outcome | undefined> {
    let result: unknown;
    try {
      result = await this.#services.handler(this.#message, {
        signal: this.#abort.signal,
        turn: (settings) => this.#openTurn(settings),
      });
    } catch (thrown) {
      if (this.isAborted) return undefined;
      const outcome = outcomeOf(thrown);
      if (outcome.outcome === 'unavailable') this.#services.report(thrown, this.#message);
      return outcome;
    }
    return result === undefined ? { outcome: 'done' } : this.#reply(result);
  }

  #openTurn(settings?: TurnSettings): Promise<TurnClient> {
    if (this.#isHandled) return Promise.reject(errorOf('turn_ended', 'The handler has returned.'));
    return (this.#turn ??= this.#services.openTurn(this.#message, settings).catch((thrown: unknown) => {
      this.#turn = undefined;
      throw thrown;
    }));
  }

  /** A turn that could not be closed has ended already, or expires. */
  async #closeTurn(): Promise<void> {
    this.#isHandled = true;
    await this.#turn?.then((turn) => turn.closeTurn({ id: turn.id })).catch(() => undefined);
  }

  async #reply(payload: unknown): Promise<Outcome | undefined> {
    const turn = await this.#turn?.catch(() => undefined);
    let token = turn?.token;
    const reply = async (): Promise<unknown> => {
      try {
        return await this.#services.reply(this.#message, payload, this.#abort.signal, token);
      } catch (thrown) {
        // Work is not thrown away because it outlasted its turn, or because of a suspension.
        const isSafe = turn && thrown instanceof LeaseholdError && isSafeWithoutTurn(turn, thrown);
        if (!token || !isSafe) throw thrown;
        token = undefined;
        return reply();
      }
    };
    try {
      await this.#retry(reply);
      return undefined;
    } catch (thrown) {
      // It has its reply: from a try whose answer was lost, from the handler itself, or from a replica.
      if (hasCode(thrown, 'conflict')) return undefined;
      const canStillAck =
        thrown instanceof LeaseholdError && thrown.kind !== 'route' && thrown.code !== 'invalid_credential';
      if (!canStillAck || this.isAborted) throw thrown;
      this.#services.report(thrown, this.#message);
      return hasLapsed(thrown) ? { outcome: 'unavailable' } : failedWith(`reply_refused: ${thrown.code}`);
    }
  }

  async #ack(outcome: Outcome, attempt = this.#message.attempt): Promise<Acked> {
    const { sessionId, messageId } = this.#message;
    const item = await this.#services.ack({ sessionId, messageId, attempt, ...outcome });
    if (item.error?.retryable) throw new LeaseholdError(item.error);
    return item;
  }

  /** Retries through an outage or a suspension, so that finished work is not thrown away and done again. */
  async #retry<Value>(call: () => Promise<Value>): Promise<Value> {
    const { signal } = this.#abort;
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      try {
        return await call();
      } catch (thrown) {
        if (!isTransient(thrown)) throw thrown;
        if (failures === 0) this.#services.report(thrown, this.#message);
        await this.#redelivered.wait(askedWaitMs(thrown) + backoffMs(failures), signal);
      }
    }
  }

  #handleError(thrown: unknown): void {
    if (hasCode(thrown, 'invalid_credential')) this.#services.fail(thrown);
    else if (!this.isAborted) this.#services.report(thrown, this.#message);
  }
}

import type { Message } from '../../contract/inbox.ts';
import { Notifier } from '../time.ts';
import { Job, type Services } from './job.ts';
import type { Settings } from './settings.ts';

export interface PoolServices extends Services {
  /** How often to ask whether the session of a running handler has ended. */
  watchMs: () => number;
  onRoom: () => void;
}

/** A socket pushes whatever is ready, so what waits here is bounded in size as well as in number. */
const BUFFER_CHARS = 16 * 1024 * 1024;

const keyOf = ({ sessionId, messageId }: Message): string => `${sessionId}/${messageId}`;

/** The messages that this process holds: some with a handler, the rest waiting for one in order of arrival. */
export class Pool {
  readonly #settings: Settings;
  readonly #services: PoolServices;
  readonly #active = new Map<string, Job>();
  readonly #waiting = new Map<string, Job>();
  readonly #finished = new Notifier();
  #waitingChars = 0;
  #renewals: ReturnType<typeof setInterval> | undefined;
  #isClosing = false;

  constructor(settings: Settings, services: PoolServices) {
    this.#settings = settings;
    this.#services = services;
  }

  get room(): number {
    return this.#settings.concurrency - this.#active.size;
  }

  take(message: Message, size: number): void {
    const key = keyOf(message);
    const held = this.#active.get(key) ?? this.#waiting.get(key);
    if (held) return held.redeliver(message);
    const job = new Job(message, size, this.#services);
    if (this.#isClosing) return void job.handBack(0);
    if (this.room > 0) return void this.#run(job);
    if (this.#waiting.size >= this.#settings.buffer || this.#waitingChars + size > BUFFER_CHARS)
      return void job.handBack();
    this.#waiting.set(key, job);
    this.#waitingChars += size;
  }

  /** A handler that ignores its signal keeps its place until it returns, so the bound on concurrency holds. */
  abort(reason: unknown, isConcerned: (message: Message) => boolean = () => true): void {
    for (const job of this.#jobs) if (isConcerned(job.message)) job.abort(reason);
    for (const job of this.#waiting.values()) if (job.isAborted) this.#dequeue(job);
  }

  /** Renews every running job now, in case the end of its session was missed. */
  check(): void {
    for (const job of this.#active.values()) void job.renew(0);
  }

  /** Hands back what has not begun, waits for the rest until `cutOff` fires, then aborts and hands back that too. */
  async close(cutOff: AbortSignal): Promise<void> {
    this.#isClosing = true;
    const early = this.#cancel(this.#jobs.filter(({ phase }) => phase === 'waiting' || phase === 'starting'));
    while (!cutOff.aborted && this.#jobs.some((job) => job.phase === 'running' || job.phase === 'finishing'))
      await this.#finished.wait(Infinity, cutOff);
    this.#stopRenewing();
    await Promise.all([early, this.#cancel(this.#jobs)]);
  }

  get #jobs(): Job[] {
    return [...this.#active.values(), ...this.#waiting.values()];
  }

  async #cancel(jobs: Job[]): Promise<void> {
    const live = jobs.filter((job) => !job.isAborted);
    for (const job of live) job.abort(new DOMException('The listener was stopped.', 'AbortError'));
    await Promise.all(live.map((job) => job.handBack(0)));
  }

  async #run(job: Job): Promise<void> {
    const key = keyOf(job.message);
    this.#active.set(key, job);
    this.#renewals ??= setInterval(() => this.#renew(), Math.min(this.#renewMs / 2, 500));
    const isStillToDo = await job.run();
    this.#active.delete(key);
    if (isStillToDo) this.take(job.message, job.size);
    this.#fill();
    if (this.#active.size === 0) this.#stopRenewing();
    this.#finished.notify();
    this.#services.onRoom();
  }

  #fill(): void {
    for (const job of this.#waiting.values()) {
      if (this.room <= 0) return;
      this.#dequeue(job);
      if (!job.isAborted) void this.#run(job);
    }
  }

  #dequeue(job: Job): void {
    this.#waiting.delete(keyOf(job.message));
    this.#waitingChars -= job.size;
  }

  /** A third of the deadline, so that one renewal can be lost. */
  get #renewMs(): number {
    return (1000 * this.#settings.ackSeconds) / 3;
  }

  #renew(): void {
    const watchMs = Math.min(this.#renewMs, this.#services.watchMs());
    for (const job of this.#active.values()) void job.renew(watchMs);
    for (const job of this.#waiting.values()) void job.renew(this.#renewMs);
  }

  #stopRenewing(): void {
    if (this.#renewals !== undefined) clearInterval(this.#renewals);
    this.#renewals = undefined;
  }
}

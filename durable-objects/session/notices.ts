import type { Objects } from '../objects.ts';
import type { Cell } from '../storage/cell.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import type { State } from './next-state.ts';
import { REPORT_EVERY_MS } from './protocol.ts';

/**
 * What a session has to tell others with almost every message: the inbox that there is mail, and the directory how it
 * stands. That it is owed is kept in the state row, which is written anyway. The outbox would bill three rows more.
 */
export class Notices {
  readonly #state: Cell<State>;
  readonly #objects: Objects;
  #lastNoticeGiven = 0;

  constructor(state: Cell<State>, objects: Objects) {
    this.#state = state;
    this.#objects = objects;
  }

  get alarmJobs(): AlarmJob[] {
    return [
      { name: 'notice', dueMs: () => this.#state.require().noticeDueMs, run: () => this.#settleNotice() },
      { name: 'report', dueMs: () => this.#state.require().reportDueMs, run: () => this.#report() },
    ];
  }

  /** Success is only remembered, to save a commit. An object that forgets gives the notice again, which is harmless. */
  async giveNotice(): Promise<number> {
    const { lease, notice } = this.#state.require();
    if (notice.number > this.#lastNoticeGiven)
      await this.#objects.inbox(lease.to).notice(lease.id, notice.number);
    this.#lastNoticeGiven = Math.max(this.#lastNoticeGiven, notice.number);
    return notice.number;
  }

  async #settleNotice(): Promise<void> {
    const given = await this.giveNotice();
    const state = this.#state.require();
    if (state.notice.number === given) this.#state.note({ ...state, noticeDueMs: null });
  }

  async #report(): Promise<void> {
    const [{ lease, tally, version }, reportedMs] = [this.#state.require(), Date.now()];
    await this.#objects.directory.takeReport({ lease, tally, version });
    const state = this.#state.require();
    const dueMs = state.lease === lease ? reportedMs + REPORT_EVERY_MS : Date.now();
    this.#state.note({ ...state, reportedMs, reportDueMs: state.version === version ? null : dueMs });
  }
}

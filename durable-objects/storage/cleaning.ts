import { logFault } from '../faults.ts';
import { CLEANED_AFTER_MS, type Ended } from './ended.ts';
import type { AlarmJob } from './schedule.ts';

/** What cleaning means for one kind of thing. Its line is its row in a list, which outlasts its objects. */
export interface CleaningSteps {
  /** False while one of them still owes something. It must be safe to repeat. */
  deleteObjects(id: string): Promise<boolean>;
  /** Runs once, in the transaction that notes the deletion. */
  whenDeleted?(id: string): void;
  /** How long a line stays after that. */
  lineKeptMs: number;
  /** False if the line is still needed. */
  dropLine(id: string): boolean;
}

/** A line that stays is looked at this often, since its reason or the setting may change. */
const LOOK_AGAIN_MS = CLEANED_AFTER_MS;

/**
 * Deletes the objects of what has ended, and later drops its line. A deletion is noted only once it has happened, so
 * whatever is taken back before that still reaches the object.
 */
export class Cleaning implements AlarmJob {
  readonly name = 'cleaning';
  readonly #ended: Ended;
  readonly #commit: (work: () => void) => void;
  readonly #steps: CleaningSteps;

  constructor(ended: Ended, commit: (work: () => void) => void, steps: CleaningSteps) {
    this.#ended = ended;
    this.#commit = commit;
    this.#steps = steps;
  }

  dueMs(): number | null {
    return this.#ended.nextDueMs();
  }

  async run(nowMs: number): Promise<void> {
    await Promise.all(this.#ended.due(nowMs).map((id) => this.advance(id)));
  }

  /** Waits no longer for any deletion, tries a batch, and says whether all are done. The alarm takes the rest. */
  async deleteAllNow(): Promise<boolean> {
    this.#commit(() => this.#ended.makeAllDue(Date.now()));
    await this.run(Date.now());
    return this.#ended.areAllCleaned;
  }

  /** Takes the next step for one id. One that fails is put off by itself. */
  async advance(id: string): Promise<void> {
    try {
      if (this.#ended.cleanedMs(id) !== null || (await this.#steps.deleteObjects(id)))
        return this.#commit(() => this.#afterDeletion(id, Date.now()));
    } catch (fault) {
      logFault(`cleaning up ${id}`, fault);
    }
    this.#commit(() => this.#ended.backOff(id, Date.now()));
  }

  #afterDeletion(id: string, nowMs: number): void {
    if (this.#ended.markCleaned(id, nowMs)) this.#steps.whenDeleted?.(id);
    const cleanedMs = this.#ended.cleanedMs(id);
    // Another call has dropped it meanwhile.
    if (cleanedMs === null) return;
    const dropMs = cleanedMs + this.#steps.lineKeptMs;
    if (nowMs < dropMs) this.#ended.setDue(id, Math.min(dropMs, nowMs + LOOK_AGAIN_MS));
    else if (this.#steps.dropLine(id)) this.#ended.remove(id);
    else this.#ended.setDue(id, nowMs + LOOK_AGAIN_MS);
  }
}

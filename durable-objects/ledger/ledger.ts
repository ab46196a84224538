import type { JournalEntry } from '../../src/contract/events.ts';
import { failure, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';

const NOT_BUILT = refusal('unavailable', 'The ledger takes no events yet.');

export class Ledger extends StoredObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, { name: 'ledger', schema: [], whenAbsent: NOT_BUILT });
  }

  /** Takes one object's journal entries. Those at or below the cursor last taken from that source are repeats. */
  append(_source: string, _entries: JournalEntry[]): Result<void> {
    return failure(NOT_BUILT);
  }

  protected chores(): Chore[] {
    return [];
  }
}

import { failure, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import type { Lineage, Proof } from './lineage.ts';

const NOT_BUILT = refusal('unavailable', 'Files are not served yet.');

export class Files extends StoredObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, { name: 'files', schema: [], whenAbsent: NOT_BUILT });
  }

  /**
   * Proves that no forget covers a capture of these turns, or refuses with `lineage_erased` or `lineage_unprovable`.
   * Given `keepUntilMs`, it also puts every one of them on record, with its captures, until at least then.
   */
  prove(_lineage: Lineage, _keepUntilMs?: number): Result<Proof> {
    return failure(NOT_BUILT);
  }

  protected chores(): Chore[] {
    return [];
  }
}

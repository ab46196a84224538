import { founderOf } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { Store } from './store.ts';

type Kind = keyof typeof LIMITS.keptPerFamily;

/**
 * How much an owner-made agent and all that it spawned have made, live or ended, that is not cleaned up yet. A limit on
 * the live alone would let them make and end things for ever.
 */
export class FamilyCounts extends Store {
  /** Call it inside a transaction. */
  add(kind: Kind, agent: string): void {
    const [founder, most] = [founderOf(agent), LIMITS.keptPerFamily[kind]];
    const upsert =
      'INSERT INTO family_counts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count';
    const count = this.db.number(upsert, founder, kind) ?? 0;
    // guard: family-makes-only-so-much
    if (count > most) {
      refuse(
        'limit_reached',
        `${founder} and its descendants already have ${most} ${kind}, counting those that have ended and are not cleaned up yet.`,
      );
    }
  }

  remove(kind: Kind, agent: string, count = 1): void {
    const row = [founderOf(agent), kind];
    this.db.run('UPDATE family_counts SET count = count - ? WHERE founder = ? AND kind = ?', count, ...row);
    this.db.run('DELETE FROM family_counts WHERE founder = ? AND kind = ? AND count <= 0', ...row);
  }
}

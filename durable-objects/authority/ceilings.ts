import { intersect } from '../../src/authority/capabilities.ts';
import type { Capability } from '../../src/contract/capabilities.ts';
import { Store } from '../storage/store.ts';

export type Ceiling = Capability[] | null;

/**
 * Each change of ceiling begins an era, and a grant belongs to the era that it was issued in. An era's row is what every
 * ceiling since has left, so lowering narrows old grants for good and raising helps only new ones.
 */
export class Ceilings extends Store {
  get currentEra(): number {
    return this.db.number('SELECT max(era) FROM ceilings') ?? 0;
  }

  get current(): Ceiling {
    return this.of(this.currentEra);
  }

  of(era: number): Ceiling {
    const row = this.db.cached<{ capabilities: string }>(
      'SELECT capabilities FROM ceilings WHERE era = ?',
      era,
    );
    return JSON.parse(row?.capabilities ?? 'null') as Ceiling;
  }

  set(ceiling: Ceiling): void {
    const next = this.currentEra + 1;
    this.db.run('DELETE FROM ceilings WHERE era NOT IN (SELECT era FROM grants)');
    if (ceiling)
      for (const era of this.db.column<number>('SELECT DISTINCT era FROM grants'))
        this.#write(era, intersect(ceiling, this.of(era)));
    this.#write(next, ceiling);
  }

  #write(era: number, ceiling: Ceiling): void {
    this.db.run('INSERT OR REPLACE INTO ceilings VALUES (?, ?)', era, JSON.stringify(ceiling));
  }
}

import type { Journal } from '../storage/journal.ts';
import type { Bars } from './bars.ts';
import type { Collaborations } from './collaborations.ts';
import type { Parties } from './parties.ts';
import type { Sessions } from './sessions.ts';

/** The directory's stores within one transaction. */
export interface Books {
  parties: Parties;
  sessions: Sessions;
  bars: Bars;
  collaborations: Collaborations;
  journal: Journal;
  nowMs: number;
}

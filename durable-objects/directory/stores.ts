import type { Ended } from '../storage/ended.ts';
import type { FamilyCounts } from '../storage/family-counts.ts';
import type { Open } from '../storage/stored-object.ts';
import type { Bars } from './bars.ts';
import type { Collaborations } from './collaborations.ts';
import type { Parties } from './parties.ts';
import type { Runs } from './runs.ts';
import type { Sessions } from './sessions.ts';

export interface DirectoryStores {
  parties: Parties;
  sessions: Sessions;
  runs: Runs;
  bars: Bars;
  collaborations: Collaborations;
  ended: Ended;
  counts: FamilyCounts;
}

export type Stores = Open<DirectoryStores>;

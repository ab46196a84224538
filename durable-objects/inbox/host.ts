import type { Result } from '../../src/contract/refusals.ts';
import type { Database } from '../storage/database.ts';
import type { Taker, Wish } from './collect.ts';
import type { Proof, Receiver } from './devices.ts';
import type { Flags } from './flags.ts';
import type { Sockets } from './sockets.ts';

/** What pushing and polling need from the rest of the inbox. */
export interface Host {
  db: Database;
  flags: Flags;
  sockets: Sockets;
  commit: (work: () => void) => void;
  /** Whether a credential that was admitted earlier is still good. */
  admit: (proof: Proof) => Result<Receiver>;
  collect: (wish: Omit<Wish, 'agent'>, taker: Taker) => Promise<void>;
  /** Has these sessions offer again what the holder has not acknowledged. Call it inside a commit. */
  giveBack: (holder: string, sessionIds: string[]) => void;
}

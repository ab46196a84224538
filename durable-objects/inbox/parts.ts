import type { Result } from '../../src/contract/refusals.ts';
import type { Objects } from '../objects.ts';
import type { Database } from '../storage/database.ts';
import type { Receiver } from './devices.ts';
import type { Proof } from './protocol.ts';
import type { ReadySessions } from './ready-sessions.ts';
import type { Sockets } from './sockets.ts';

/** What collecting, pushing and polling need from the rest of the inbox. */
export interface InboxParts {
  agent: string;
  db: Database;
  objects: Objects;
  ready: ReadySessions;
  sockets: Sockets;
  transaction: (work: () => void, alarmSlackMs?: number) => void;
  /** Whether a credential that was admitted earlier is still good. */
  admit: (proof: Proof) => Result<Receiver>;
  /** Has these sessions offer again what the holder has not acknowledged. Call it inside a transaction. */
  giveBack: (holder: string, sessionIds: string[], neverLeft?: boolean) => void;
}

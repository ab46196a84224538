import { refuse } from '../../src/contract/refusals.ts';
import type { Database } from '../storage/database.ts';

/** Well under an object's 10 GB. */
const MOST_BYTES = 8000 * 1024 * 1024;

/** Ended agents and grants are kept for good. What agents add stops short, so that an owner can always take back. */
export function requireSpace(db: Database): void {
  if (db.bytes >= MOST_BYTES)
    refuse(
      'limit_reached',
      "The workspace's record of agents and grants is full. Only an owner can add to it.",
    );
}

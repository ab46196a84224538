import { refuse } from '../../src/contract/refusals.ts';
import type { Database } from '../storage/database.ts';

/** Ended agents and grants are kept for months. What agents add stops short, so that an owner can always take back. */
export function requireSpace(db: Database): void {
  if (db.bytes >= db.mostBytes)
    refuse(
      'limit_reached',
      "The workspace's record of agents and grants is full. Only an owner can add to it.",
    );
}

import { LIMITS } from '../../src/contract/limits.ts';
import { Store } from '../storage/store.ts';
import type { Proof } from './protocol.ts';

/** A ticket stands for a device's credential in one socket's handshake, which a proxy or the platform may log. */
export class Tickets extends Store {
  /** Answers when it expires. At the limit the oldest gives way, so unused ones need no alarm. */
  add(hash: string, proof: Proof, nowMs: number): number {
    const expiresMs = nowMs + LIMITS.ticketSeconds * 1000;
    const surplus = 'SELECT hash FROM tickets ORDER BY expires_ms DESC LIMIT -1 OFFSET ?';
    this.db.run(`DELETE FROM tickets WHERE hash IN (${surplus})`, LIMITS.socketsPerAgent - 1);
    this.db.run('INSERT INTO tickets VALUES (?, ?, ?)', hash, JSON.stringify(proof), expiresMs);
    return expiresMs;
  }

  /** Spends a live ticket for the proof that it stands for, which must still be admitted. Any other proof stays as it is. */
  redeem(proof: Proof, nowMs: number): Proof {
    if (!('tokenHash' in proof)) return proof;
    const spend = 'DELETE FROM tickets WHERE hash = ? AND expires_ms > ? RETURNING proof';
    // guard: ticket-works-once-and-briefly
    const [held] = this.db.parsed<Proof>(spend, proof.tokenHash, nowMs);
    return held ?? proof;
  }
}

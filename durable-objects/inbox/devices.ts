import { DEFAULT_DEVICE, DEFAULT_RUNTIME } from '../../src/contract/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Route } from '../../src/contract/sessions.ts';
import { type Party, standingRefusal } from '../../src/transport/party.ts';
import { Cell } from '../storage/cell.ts';
import type { Database } from '../storage/database.ts';
import { Store } from '../storage/store.ts';
import type { KeyProof, Names, Proof } from './protocol.ts';

export interface Receiver {
  keyId: string;
  route: Route;
}

/** A token's last use is noted this coarsely, since it only decides which one gives way to a new one. */
const USE_NOTED_EVERY_MS = 3_600_000;

const OWN_NAMES: Names = { runtime: DEFAULT_RUNTIME, move: false };

/** The agent's current route, and who may receive on it. */
export class Devices extends Store {
  readonly #agent: string;
  readonly #route = new Cell<Route>(this.db, 'route');
  readonly #party = new Cell<Party>(this.db, 'party');

  constructor(db: Database, agent: string) {
    super(db);
    this.#agent = agent;
  }

  get route(): Route | null {
    return this.#route.get() ?? null;
  }

  /** Refuses a proof that is no longer good. An agent key is good only while its own device is the current one. */
  admit(proof: Proof, nowMs: number): Receiver {
    if ('keyId' in proof) return { keyId: proof.keyId, route: this.claim(proof, OWN_NAMES, nowMs) };
    const { route } = this;
    const token = this.db.cached<KeyProof & { usedMs: number }>(
      'SELECT key_id AS keyId, expires_ms AS expiresMs, used_ms AS usedMs FROM tokens WHERE hash = ?',
      proof.tokenHash,
    );
    if (!token || !route)
      return refuse('invalid_credential', 'The device was replaced, or its key was revoked.');
    this.#requireStanding(token, nowMs);
    if (token.usedMs + USE_NOTED_EVERY_MS < nowMs)
      this.db.run('UPDATE tokens SET used_ms = ? WHERE hash = ?', nowMs, proof.tokenHash);
    return { keyId: token.keyId, route };
  }

  /** The route under these names. It is a new one, with a higher epoch, if there was none or this is a move. */
  claim(key: KeyProof, names: Names, nowMs: number): Route {
    this.#requireStanding(key, nowMs);
    const { device = key.device ?? DEFAULT_DEVICE, runtime } = names;
    if (key.device !== null && device !== key.device) {
      refuse('conflict', 'This key is bound to another device.', { device: key.device });
    }
    const current = this.route;
    if (current?.device === device && current.runtime === runtime) return current;
    if (current && !names.move) {
      const advice =
        'Register under its names with POST /v1/devices, or pass "move": true there to replace it.';
      refuse('conflict', `The agent is on another device. ${advice}`, { route: current });
    }
    const route = { device, runtime, epoch: (current?.epoch ?? 0) + 1 };
    this.#route.set(route);
    this.db.run('DELETE FROM tokens');
    return route;
  }

  /** Every restart of an agent takes a token, so at the limit the one longest unused gives way. */
  addToken(hash: string, key: KeyProof, nowMs: number): void {
    const surplus = 'SELECT hash FROM tokens ORDER BY used_ms DESC LIMIT -1 OFFSET ?';
    this.db.run(`DELETE FROM tokens WHERE hash IN (${surplus})`, LIMITS.deviceTokensPerAgent - 1);
    this.db.run('INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)', hash, key.keyId, key.expiresMs, nowMs);
  }

  revokeKey(keyId: string): void {
    this.db.run('INSERT OR IGNORE INTO revoked_keys VALUES (?)', keyId);
    this.db.run('DELETE FROM tokens WHERE key_id = ?', keyId);
  }

  updateParty(party: Party): void {
    if (party.revision > (this.#party.get()?.revision ?? -1)) this.#party.set(party);
  }

  #requireStanding({ keyId, expiresMs }: KeyProof, nowMs: number): void {
    if (this.db.hasCached('SELECT 1 FROM revoked_keys WHERE id = ?', keyId))
      refuse('invalid_credential', 'The key was revoked.');
    const error = standingRefusal(
      { id: this.#agent, status: this.#party.get()?.status ?? 'active', expiresMs },
      nowMs,
    );
    if (error) refuse(error);
  }
}

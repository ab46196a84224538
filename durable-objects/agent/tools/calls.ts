import type { AuditContext } from '../../../src/contract/audit-context.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { type Refusal, refuse } from '../../../src/contract/refusals.ts';
import type { UpstreamSession } from '../../../src/upstream/connection.ts';
import { Store } from '../../storage/store.ts';
import type { Flight, Question } from '../protocol.ts';

export interface StoredCall extends Flight {
  /** That of its receipt, and of its JSON-RPC request. */
  id: string;
  audit: AuditContext;
  tainted: boolean;
  session?: UpstreamSession;
  /** What took it back, and what its caller is told. */
  stop?: { cause: string; refusal: Refusal };
  /** A stopped call stays after its end, so that a repeated announcement counts it again. */
  hasEnded?: boolean;
}

/** Longer than any call runs. One that is still here then was lost with its Worker. */
const KEPT_MS = (LIMITS.upstreamSeconds.most + 60) * 1000;

const OF_CALL = "id > ?1 || '.' AND id < ?1 || '/'";

/** An agent's calls in flight, and the questions that they are waiting on. */
export class Calls extends Store {
  add(call: StoredCall, nowMs: number): void {
    const running = this.db.number("SELECT count(*) FROM calls WHERE call ->> 'hasEnded' IS NULL") ?? 0;
    if (running >= LIMITS.callsInFlightPerAgent)
      refuse('limit_reached', `The agent already has ${LIMITS.callsInFlightPerAgent} calls in flight.`);
    this.db.run('INSERT INTO calls VALUES (?, ?, ?)', call.id, nowMs + KEPT_MS, JSON.stringify(call));
  }

  update(call: StoredCall): void {
    this.db.run('UPDATE calls SET call = ? WHERE id = ?', JSON.stringify(call), call.id);
  }

  remove(id: string): void {
    if (this.db.hasCached('SELECT 1 FROM questions LIMIT 1'))
      this.db.run(`DELETE FROM questions WHERE ${OF_CALL}`, id);
    this.db.run('DELETE FROM calls WHERE id = ?', id);
  }

  find(id: string): StoredCall | undefined {
    const row = this.db.cached<{ call: string }>('SELECT call FROM calls WHERE id = ?', id);
    return row && (JSON.parse(row.call) as StoredCall);
  }

  all(): StoredCall[] {
    return this.db.parsed('SELECT call FROM calls');
  }

  nextDueMs(): number | null {
    return this.db.minimum('SELECT min(until_ms) FROM calls');
  }

  due(nowMs: number): StoredCall[] {
    return this.db.parsed('SELECT call FROM calls WHERE until_ms <= ?', nowMs);
  }

  addQuestion(question: Question): void {
    this.db.run('INSERT OR IGNORE INTO questions VALUES (?, ?)', question.id, JSON.stringify(question));
  }

  findQuestion(id: string): [Question, StoredCall] | undefined {
    const [question] = this.db.parsed<Question>('SELECT question FROM questions WHERE id = ?', id);
    const call = this.find(id.slice(0, id.lastIndexOf('.')));
    return question && call && [question, call];
  }

  removeQuestion(id: string): void {
    this.db.run('DELETE FROM questions WHERE id = ?', id);
  }
}

import type { Need } from '../contract/capabilities.ts';
import type { Refusal } from '../contract/refusals.ts';
import type { Meter, TaskOutcome, TaskStatus } from '../contract/tools.ts';
import { digestOf } from '../crypto/digest.ts';

/** The call that began a job. Every follow-up is judged as that call. */
export interface Origin {
  upstream: string;
  upstreamId: string;
  /** Left out for `tools/call`. */
  method?: 'resources/read' | 'prompts/get';
  /** The tool's or the prompt's name, or the resource's URI. */
  tool: string;
  resource: string;
  traceId?: string;
  grantId: string;
  purpose: string;
  argumentsSha256: string;
}

export interface Ending {
  receiptId: string;
  outcomeSha256: string;
  /** Set if Leasehold ended the task: why, and what each later follow-up is told. */
  cut?: { reason: string; refusal: Refusal; isConfirmed?: boolean };
}

/** A tool call that answered before its work was done. It may go through input rounds, and then become a task. */
export interface ToolJob extends Origin {
  /** Its place among its agent's jobs, or 0 until it is stored. */
  n: number;
  /** What the agent holds: a task's id, or the current round's. */
  id: string;
  /** `retry` is a round whose one retry is under way. */
  stage: 'round' | 'retry' | 'task' | 'closed';
  /** What the upstream holds: its own task id, or its `requestState`. */
  handle: string | null;
  /** The names that its last request for input issued, which may come back unscanned. */
  issued: string[];
  /** Whether its answers count as untrusted. */
  tainted: boolean;
  status: TaskStatus;
  meter: Meter;
  exchanges: number;
  lastReceiptId: string | null;
  createdMs: number;
  updatedMs: number;
  expiresMs: number;
  ending: Ending | null;
  /** Set once a forget has erased its outcome. */
  erased?: true;
}

export const needOf = ({ resource, method }: Pick<Origin, 'resource' | 'method'>): Need => ({
  resource,
  action: method === undefined ? 'call' : method === 'prompts/get' ? 'get' : 'read',
});

/** A task's outcome, ready to store. */
export interface Final {
  status: TaskOutcome['status'];
  json: string;
  sha256: string;
}

export const finalOf = (outcome: TaskOutcome): Final => ({
  status: outcome.status,
  json: JSON.stringify(outcome),
  sha256: digestOf(outcome),
});

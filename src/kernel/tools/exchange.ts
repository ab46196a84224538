import { finalOf } from '../../../durable-objects/agent/tools/endings.ts';
import type { Sequel } from '../../../durable-objects/agent/tools/exchanges.ts';
import type { Job, Origin } from '../../../durable-objects/agent/tools/jobs.ts';
import type { TaskReport } from '../../../durable-objects/agent/tools/reports.ts';
import type { StoredUpstream } from '../../../durable-objects/authority/upstreams.ts';
import { seenText } from '../../authority/flow-text.ts';
import { timeText } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import { asFailure, type Refusal, refuse } from '../../contract/refusals.ts';
import type { Closing, Meter, ReceiptClaims } from '../../contract/tools.ts';
import { digestOf } from '../../crypto/digest.ts';
import { mintAgentsId, mintId } from '../../crypto/ids.ts';
import { mintRoundState } from '../../crypto/round-state.ts';
import type { Answer } from '../../upstream/answers.ts';
import { cancelTask } from '../../upstream/cancel.ts';
import type { Connection, RpcError } from '../../upstream/connection.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { issuedByRequests } from '../../upstream/schemas.ts';
import { talkTo } from '../../upstream/talk.ts';
import { live } from '../admit.ts';
import type { Permit } from '../authorize.ts';
import type { Call } from '../call.ts';
import { failureOf } from '../failures.ts';
import { closingOf, type Method, plainClaims, signReceipt } from './receipts.ts';

/** How an exchange ended: refused by Leasehold, or answered by the upstream with an error or a result. */
export type Relayed = { receipt: string } & (
  | { kind: 'refused'; refusal: Refusal }
  | { kind: 'error'; error: RpcError }
  | { kind: 'result'; result: JsonObject; closing: Closing | null }
);

export interface Outbound {
  upstream: StoredUpstream;
  /** What the agent wrote, for the receipt. */
  sent: JsonObject;
  /** The same, ready to scan. Only a trusted upstream's exchange asks for it. */
  outgoing: () => Uint8Array;
  origin: Origin;
  converse: (connection: Connection) => Promise<Answer>;
}

/** One request of an agent's to an upstream, from its permit to its receipt. */
export class Exchange {
  /** The task or round that it follows up, once that is known to be the agent's own. */
  job: Job | undefined;
  permit: Permit | undefined;
  readonly #call: Call<'turn'>;
  readonly #method: Method;
  readonly #id = mintId('receipt');
  #meter: Meter = { cost: 0, bytes: 0, ms: 0 };
  #departed = false;

  constructor(call: Call<'turn'>, method: Method) {
    this.#call = call;
    this.#method = method;
  }

  /** Whatever the steps do, the agent gets a receipt. */
  async run(steps: (exchange: Exchange) => Promise<Outbound>): Promise<Relayed> {
    try {
      return await this.#relay(await steps(this));
    } catch (thrown) {
      return this.#turnAway(failureOf(this.#call.audit.type, thrown).error);
    }
  }

  async #relay({ upstream, sent, outgoing, origin, converse }: Outbound): Promise<Relayed> {
    const { env, objects, caller, audit, signal } = this.#call;
    const [agent, jobId, meter] = [objects.agent(caller.agent), this.job?.id, this.#meter];
    const tainted = await agent.depart(
      {
        receiptId: this.#id,
        method: this.#method,
        jobId,
        outgoing: upstream.trust === 'trusted' ? outgoing() : null,
      },
      audit,
    );
    this.#departed = true;
    meter.cost = upstream.cost.perExchange;
    const startMs = Date.now();
    const answer = await talkTo(
      env,
      upstream,
      { seconds: LIMITS.upstreamSeconds.call, signal, meter },
      converse,
    ).finally(() => (meter.ms = Date.now() - startMs));

    const shown = answer.kind === 'error' ? { error: answer.error } : answer.shown;
    const sequel = this.#sequelOf(answer, origin);
    const claims = { ...this.#claims(), requestSha256: digestOf(sent), answerSha256: digestOf(shown) };
    const text = tainted || jobId ? seenText(Object.values(shown)) : undefined;
    const { claims: linked, task } = await agent
      .arrive({ claims, jobId, tainted, text, sequel }, audit)
      .catch(async (thrown: unknown) => {
        // Nobody will be given this task's id, and a revocation might never find it.
        if (answer.kind === 'task') await cancelTask(env, upstream, answer.handle).catch(asFailure);
        throw thrown;
      });

    const receipt = await signReceipt(env, linked);
    if (answer.kind === 'error') return { kind: 'error', error: answer.error, receipt };
    const closing = task ? await closingOf(this.#call, caller.agent, task) : null;
    return { kind: 'result', result: { ...shown, ...ownFields(answer, sequel, task) }, closing, receipt };
  }

  #sequelOf(answer: Answer, origin: Origin): Sequel | undefined {
    if (answer.kind === 'error' || answer.kind === 'result') return undefined;
    const issued = issuedByRequests(answer.shown.inputRequests);
    if (answer.kind === 'round') {
      const id = mintRoundState(this.#call.env);
      return {
        kind: 'round',
        id,
        origin,
        handle: answer.handle,
        issued,
        status: 'input_required',
        ttlMs: null,
      };
    }
    const progress = { status: answer.status, ttlMs: answer.ttlMs, issued };
    if (answer.kind === 'task')
      return {
        kind: 'task',
        id: mintAgentsId('task', this.#call.caller.agent),
        origin,
        handle: answer.handle,
        ...progress,
      };
    return answer.outcome
      ? { kind: 'final', final: finalOf(answer.outcome) }
      : { kind: 'progress', ...progress };
  }

  /** A definite refusal costs nothing. A request that left, and whose outcome is unknown, stays charged. */
  async #turnAway(error: Refusal): Promise<Relayed> {
    const { env, objects, caller, audit } = this.#call;
    if (!this.#departed || error.kind !== 'unavailable') {
      await this.permit?.release();
      this.#meter = { cost: 0, bytes: 0, ms: 0 };
    }
    const claims = this.#claims(error);
    const linked = await live(objects)
      .agent(caller.agent)
      .turnAway({ claims, jobId: this.job?.id, departed: this.#departed, error }, audit)
      .catch((thrown: unknown) => void asFailure(thrown));
    return { kind: 'refused', refusal: error, receipt: await signReceipt(env, linked ?? claims) };
  }

  #claims(error?: Refusal): ReceiptClaims {
    const { objects, audit } = this.#call;
    return {
      ...plainClaims(objects.workspace, audit, this.#method, error),
      ...this.#meter,
      id: this.#id,
      taskId: this.#method === 'tools/call' ? null : (this.job?.id ?? null),
      continues: this.job?.lastReceiptId ?? null,
    };
  }
}

/** The handles and times in a result are Leasehold's own, never the upstream's. */
function ownFields(answer: Answer, sequel: Sequel | undefined, task: TaskReport | undefined): JsonObject {
  if (sequel?.kind === 'round') return { resultType: 'input_required', requestState: sequel.id };
  if (!sequel) return {};
  if (!task) return refuse('task_unknown', 'The task is gone.');
  return {
    resultType: answer.kind === 'task' ? 'task' : 'complete',
    taskId: task.id,
    status: task.status,
    createdAt: timeText(task.createdMs),
    lastUpdatedAt: timeText(task.updatedMs),
    ttlMs: task.expiresMs - task.createdMs,
  };
}

import type { TaskReport } from '../../../durable-objects/agent/protocol.ts';
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { seenText } from '../../authority/flow-text.ts';
import type { AuditContext } from '../../contract/audit-context.ts';
import { timeText } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Relayed } from '../../contract/mcp.ts';
import { asFailure, type Failure, type Refusal, refuse, Refused } from '../../contract/refusals.ts';
import type { Meter, ReceiptClaims } from '../../contract/tools.ts';
import { digestOf } from '../../crypto/digest.ts';
import { mintAgentsId, mintId } from '../../crypto/ids.ts';
import { mintRoundState } from '../../crypto/round-state.ts';
import { finalOf, type Origin, type ToolJob } from '../../tasks/job.ts';
import type { Continuation } from '../../tasks/life.ts';
import type { Answer } from '../../upstream/answers.ts';
import { cancelTask } from '../../upstream/cancel.ts';
import { forgetCatalog } from '../../upstream/catalog.ts';
import type { Connection } from '../../upstream/connection.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { issuedByRequests } from '../../upstream/schemas.ts';
import { talkTo } from '../../upstream/talk.ts';
import { authorized, beforeEffect, type Permit, UNKNOWN_OUTCOMES, type Use } from '../authorize.ts';
import type { Call } from '../call.ts';
import { failureOf, live } from '../failures.ts';
import { lastGate } from '../last-gate.ts';
import { closingOf, type Method, plainClaims, signReceipt } from './receipts.ts';
import { findUpstream, requireSame } from './upstreams.ts';

export interface Outbound {
  upstream: StoredUpstream;
  /** What the agent wrote, for the receipt. */
  sent: JsonObject;
  /** The same, ready to scan. Only a trusted upstream's exchange asks for it. */
  outgoing: () => Uint8Array;
  origin: Origin;
  /** Set if the request has waited for the upstream's list since it was admitted. */
  hasWaited?: boolean;
  needsHandshake?: boolean;
  /** It calls `gate` before it sends anything a second time. */
  converse: (connection: Connection, gate: () => Promise<void>) => Promise<Answer>;
}

/** One request of an agent's to an upstream, from its permit to its receipt. */
export class Exchange {
  /** The task or round that it follows up, once that is known to be the agent's own. */
  job: ToolJob | undefined;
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
  async run(steps: (exchange: Exchange) => Promise<Relayed>): Promise<Relayed> {
    try {
      return await steps(this);
    } catch (thrown) {
      throw new Refused(await this.#refuse(failureOf(this.#call.audit.type, thrown)));
    }
  }

  /** Authorizes the request, prepares it, and sends it. One that never left costs nothing. */
  relay(use: Use, prepare: (permit: Permit) => Promise<Outbound> | Outbound): Promise<Relayed> {
    const call = { ...this.#call, audit: { ...this.#call.audit, grantId: use.grantId } };
    return authorized(call, use, async (call, permit) => {
      try {
        return await this.#send(call, permit, await prepare(permit));
      } catch (thrown) {
        if (this.#departed) throw thrown;
        return beforeEffect(thrown);
      }
    });
  }

  async #send(call: Call<'turn'>, permit: Permit, outbound: Outbound): Promise<Relayed> {
    const { env, objects, caller, audit, signal } = call;
    const { upstream, sent, origin, hasWaited, needsHandshake } = outbound;
    const [agent, jobId, meter] = [objects.agent(caller.agent), this.job?.id, this.#meter];
    const gate = async (): Promise<void> => {
      // guard: call-passes-the-last-gate
      await lastGate(call, permit);
      requireSame(await findUpstream(call, upstream.name), origin);
    };
    const limits = { seconds: LIMITS.upstreamSeconds.call, signal, meter };
    const [tainted, answer] = await talkTo(env, upstream, limits, async (connection) => {
      if (needsHandshake) await connection.initialize();
      if (hasWaited || needsHandshake) await gate();
      const outgoing = upstream.trust === 'trusted' ? outbound.outgoing() : null;
      const tainted = await agent.beginCall(
        { receiptId: this.#id, method: this.#method, jobId, outgoing },
        audit,
      );
      this.#departed = true;
      meter.cost = upstream.cost.perExchange;
      const startMs = Date.now();
      return [
        tainted,
        await outbound.converse(connection, gate).finally(() => (meter.ms = Date.now() - startMs)),
      ] as const;
    }).catch((thrown: unknown) => {
      // It may have come back as another revision, or with other tools.
      if (asFailure(thrown).error.code === 'upstream_unavailable') forgetCatalog(upstream);
      throw thrown;
    });

    const shown = answer.kind === 'error' ? { error: answer.error } : answer.shown;
    const next = this.#continuationOf(answer, origin);
    const claims = { ...this.#claims(audit), requestSha256: digestOf(sent), answerSha256: digestOf(shown) };
    const text = tainted || jobId ? seenText(Object.values(shown)) : undefined;
    const { claims: linked, task } = await agent
      .finishCall({ claims, jobId, tainted, text, sequel: next }, audit)
      .catch(async (thrown: unknown) => {
        // Nobody will be given this task's id, and a revocation might never find it.
        if (answer.kind === 'task') await cancelTask(env, upstream, answer.handle).catch(asFailure);
        throw thrown;
      });

    const receipt = await signReceipt(env, linked);
    if (answer.kind === 'error') return { error: answer.error, receipt };
    const closing = task ? await closingOf(this.#call, caller.agent, task) : null;
    return { result: { ...shown, ...ownFields(answer, next, task) }, closing, receipt };
  }

  #continuationOf(answer: Answer, origin: Origin): Continuation | undefined {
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

  /** Only a request that left, and whose outcome is unknown, stays charged. */
  async #refuse(refused: Failure): Promise<Failure> {
    const { env, objects, caller } = this.#call;
    const { error, audit = this.#call.audit } = refused;
    if (!this.#departed || !UNKNOWN_OUTCOMES.includes(error.code)) this.#meter = { cost: 0, bytes: 0, ms: 0 };
    const claims = this.#claims(audit, error);
    const linked = await live(objects)
      .agent(caller.agent)
      .refuseCall(
        { claims, jobId: this.job?.id, departed: this.#departed, error, recorded: refused.recorded },
        audit,
      )
      .catch((thrown: unknown) => void asFailure(thrown));
    return { ...refused, recorded: true, receipt: await signReceipt(env, linked ?? claims) };
  }

  #claims(audit: AuditContext, error?: Refusal): ReceiptClaims {
    return {
      ...plainClaims(this.#call.objects.workspace, audit, this.#method, error),
      ...this.#meter,
      id: this.#id,
      taskId: this.#method === 'tools/call' ? null : (this.job?.id ?? null),
      continues: this.job?.lastReceiptId ?? null,
    };
  }
}

/** The handles and times in a result are Leasehold's own, never the upstream's. */
function ownFields(answer: Answer, next: Continuation | undefined, task: TaskReport | undefined): JsonObject {
  if (next?.kind === 'round') return { resultType: 'input_required', requestState: next.id };
  if (!next) return {};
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

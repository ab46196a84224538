import type { TaskReport } from '../../../durable-objects/agent/protocol.ts';
import { seenText } from '../../authority/flow-text.ts';
import type { AuditContext } from '../../contract/audit-context.ts';
import { timeText } from '../../contract/fields.ts';
import type { Relayed } from '../../contract/mcp.ts';
import { asFailure, type Failure, type Refusal, refuse, Refused } from '../../contract/refusals.ts';
import type { ReceiptClaims } from '../../contract/tools.ts';
import { digestOfAsync } from '../../crypto/digest.ts';
import { mintAgentsId, mintId } from '../../crypto/ids.ts';
import { mintRoundState } from '../../crypto/round-state.ts';
import { finalOf, type Origin, type ToolJob } from '../../tasks/job.ts';
import type { Continuation } from '../../tasks/life.ts';
import type { Answer } from '../../upstream/answers.ts';
import { tellToStop } from '../../upstream/cancel.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { issuedByRequests } from '../../upstream/schemas.ts';
import { authorized, beforeEffect, type Permit, type Use } from '../authorize.ts';
import type { Call } from '../call.ts';
import { failureOf, live } from '../failures.ts';
import { mcpSessionOf } from '../mcp-session.ts';
import { callerClaimsOf } from './callers.ts';
import { Flight, type Outbound } from './flight.ts';
import { closingOf, type Method, plainClaims, signReceipt } from './receipts.ts';

/** Sent twice, these do nothing that they did not do once. */
const HARMLESS: Method[] = ['tasks/get', 'tasks/cancel'];

/** One request of an agent's to an upstream, from its permit to its receipt. */
export class Exchange {
  /** The task or round that it follows up, once that is known to be the agent's own. */
  job: ToolJob | undefined;
  readonly #call: Call<'turn'>;
  readonly #method: Method;
  readonly #id = mintId('receipt');
  #flight: Flight | undefined;
  #cost = 0;
  #spent: Permit['spent'];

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

  /** Authorizes the request, prepares it, and sends it. One that never ran costs nothing. */
  relay(use: Use, prepare: (permit: Permit) => Promise<Outbound> | Outbound): Promise<Relayed> {
    const call = { ...this.#call, audit: { ...this.#call.audit, grantId: use.grantId } };
    this.#cost = use.cost ?? 0;
    return authorized(call, use, async (call, permit) => {
      try {
        this.#spent = permit.spent;
        const outbound = await prepare(permit);
        const begun = { receiptId: this.#id, method: this.#method, jobId: this.job?.id };
        const flight = (this.#flight = new Flight(call, permit, outbound, begun));
        return await flight.run((answer) => this.#settle(call, flight, outbound, answer));
      } catch (thrown) {
        // guard: departed-call-is-not-called-refused
        if (this.#flight?.hasLeft) refuse(this.#departed(asFailure(thrown).error));
        return beforeEffect(thrown);
      }
    });
  }

  #departed(error: Refusal): Refusal {
    const details = { ...error.details, departed: true };
    if (HARMLESS.includes(this.#method)) return { ...error, details };
    const message = `${error.message} The ${this.#method === 'tools/call' ? 'call' : 'request'} had already left, so it may have run.`;
    const hint = 'Find out whether it took effect before you send it again.';
    return { ...error, message, hint, retryable: false, details };
  }

  async #settle(call: Call<'turn'>, flight: Flight, outbound: Outbound, answer: Answer): Promise<Relayed> {
    const { env, objects, caller, audit } = call;
    const { tainted, beganMs, isRenewed } = flight;
    const jobId = this.job?.id;
    const shown = answer.kind === 'error' ? { error: answer.error } : answer.shown;
    const next = this.#continuationOf(answer, outbound.origin);
    const claims = {
      ...this.#claims(audit),
      requestSha256: await digestOfAsync(outbound.sent),
      answerSha256: await digestOfAsync(shown),
    };
    // What follows it up may have tainted it meanwhile.
    const text = tainted || jobId || mcpSessionOf(call) ? seenText(Object.values(shown)) : undefined;
    const { claims: linked, task } = await objects
      .agent(caller.agent)
      .finishCall({ claims, jobId, tainted, text, sequel: next, beganMs }, audit)
      .catch(async (thrown: unknown) => {
        // Nobody will be given this task's id, and a revocation might never find it.
        if (answer.kind === 'task')
          await tellToStop(objects.gateway, outbound.upstream, callerClaimsOf(call), {
            taskId: answer.handle,
          }).catch(asFailure);
        throw thrown;
      });

    const receipt = await signReceipt(env, linked);
    if (answer.kind === 'error') return { error: answer.error, receipt, isRenewed };
    const closing = task ? await closingOf(this.#call, caller.agent, task) : null;
    return { result: { ...shown, ...ownFields(answer, next, task) }, closing, receipt, isRenewed };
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

  async #refuse(refused: Failure): Promise<Failure> {
    const { env, objects, caller } = this.#call;
    const { error, recorded, audit = this.#call.audit } = refused;
    const claims = this.#claims(audit, error);
    const departed = claims.departed ?? false;
    const linked = await live(objects)
      .agent(caller.agent)
      .refuseCall({ claims, jobId: this.job?.id, departed, error, recorded }, audit)
      .catch((thrown: unknown) => void asFailure(thrown));
    return { ...refused, recorded: true, receipt: await signReceipt(env, linked ?? claims) };
  }

  #claims(audit: AuditContext, error?: Refusal): ReceiptClaims {
    const flight = this.#flight;
    return {
      ...plainClaims(this.#call.objects.workspace, audit, this.#method, error),
      ...(flight?.hasLeft && {
        ...flight.meter,
        ...this.#spent,
        cost: this.#cost,
        outcome: 'allowed',
        ...(error && { departed: true }),
      }),
      id: this.#id,
      taskId: this.#method.startsWith('tasks/') ? (this.job?.id ?? null) : null,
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

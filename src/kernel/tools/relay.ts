// The course that tool calls, reads of resources, prompts and completions share.
import type { Tool } from '@modelcontextprotocol/server';
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import type { MayRetry, Relayed } from '../../contract/mcp.ts';
import { refuse } from '../../contract/refusals.ts';
import { digestOf } from '../../crypto/digest.ts';
import { needOf, type Origin } from '../../tasks/job.ts';
import { UNKNOWN_ROUND } from '../../tasks/life.ts';
import type { Answer } from '../../upstream/answers.ts';
import type { Connection } from '../../upstream/connection.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { inputResponsesOf } from '../../upstream/requests.ts';
import { about, type Call } from '../call.ts';
import { unresolved } from '../failures.ts';
import { checkFlow, type LateContent } from '../flow.ts';
import { lastGate } from '../last-gate.ts';
import { Exchange } from './exchange.ts';
import { findUpstream } from './find-upstream.ts';
import type { Depart, Outbound } from './flight.ts';
import { findJob, followUp } from './follow-up.ts';
import { Policy } from './policy.ts';
import type { Method } from './receipts.ts';

export interface Target extends Pick<Origin, 'upstream' | 'tool' | 'resource'> {
  hasWaited?: boolean;
}

/** A request once it is known what the upstream offers. */
export interface Prepared extends Pick<Outbound, 'isModern' | 'hasWaited' | 'outgoing'> {
  /** What a flow ceiling scans, where that is less than `outgoing`. It may ask the upstream. */
  underCeiling?: LateContent;
  tool?: Tool;
  /** Refuses what the upstream surely would. */
  check?: () => Promise<void>;
  /** `retry` has the fields that a retry adds. */
  converse: (depart: Depart, connection: Connection, retry: JsonObject) => Promise<Answer>;
}

export interface Relay {
  method: Method;
  /** What it is judged as, if not as a tool call. */
  judgedAs?: Origin['method'];
  /** What the agent wrote. */
  sent: JsonObject;
  /** The part of that which a retry has to repeat. */
  repeated: JsonObject;
  /** Whether a grant's rules judge that part. */
  isRuled?: boolean;
  target: () => Promise<Target> | Target;
  /** Whether the request names what this round began with. */
  names: (round: Target) => boolean;
  prepare: (upstream: StoredUpstream | undefined, name: string) => Promise<Prepared>;
}

/** Relays a new request, or the retry of one that asked for input. */
export function relay(call: Call<'turn'>, request: MayRetry, plan: Relay): Promise<Relayed> {
  const isRetry = request.requestState !== undefined || request.inputResponses !== undefined;
  return new Exchange(call, plan.method).run((exchange) =>
    isRetry ? retry(call, exchange, plan, request) : open(call, exchange, plan),
  );
}

/** A call that was held for a person starts over, and is not held twice. */
async function open(call: Call<'turn'>, exchange: Exchange, plan: Relay, wasHeld = false): Promise<Relayed> {
  const { hasWaited = false, ...target } = await plan.target();
  const { judgedAs: method, sent } = plan;
  const copy = wasHeld || hasWaited ? undefined : call.caller.upstream;
  const upstream = copy?.name === target.upstream ? copy : await findUpstream(call, target.upstream);
  // The upstream hears nothing, not even a request for its tools, until the grant is confirmed.
  let preparing: Promise<Prepared> | undefined;
  const prepared = (): Promise<Prepared> => (preparing ??= plan.prepare(upstream, target.tool));
  let hasAsked = false;
  const content: LateContent = async () => {
    const { outgoing, underCeiling } = await prepared();
    hasAsked = underCeiling !== undefined;
    return (underCeiling ?? outgoing)();
  };
  const policy = new Policy({
    arguments: plan.repeated,
    upstream,
    findTool: async () => (await prepared()).tool,
    async checkTheRest(call, flowHolders) {
      if (flowHolders.length > 0) await checkFlow(call, flowHolders, content);
      const ready = await prepared();
      await ready.check?.();
      if (hasWaited || ready.hasWaited) await lastGate(call);
    },
  });
  const need = needOf({ ...target, method });
  const use = { need, cost: upstream?.cost.perExchange, content, rules: plan.isRuled ? policy : undefined };
  const relayed = exchange.relay(use, async ({ grantId }) => {
    const { check, converse, ...ready } = await prepared();
    await check?.();
    const { purpose, traceId } = call.caller;
    const found = upstream ?? unresolved('authority_unresolved');
    return {
      ...ready,
      upstream: found,
      hasWaited: wasHeld || hasWaited || hasAsked || ready.hasWaited,
      sent,
      origin: {
        ...target,
        method,
        upstreamId: found.id,
        grantId,
        purpose,
        traceId,
        argumentsSha256: digestOf(plan.repeated),
      },
      converse: (depart, connection) => converse(depart, connection, {}),
    };
  });
  if (wasHeld) return relayed;
  return relayed.catch(async (thrown: unknown) => {
    await about(call, need, (call) => policy.hold(call, thrown));
    return open(call, exchange, plan, true);
  });
}

async function retry(
  call: Call<'turn'>,
  exchange: Exchange,
  plan: Relay,
  request: MayRetry,
): Promise<Relayed> {
  const { requestState, inputResponses } = request;
  const round = requestState === undefined ? null : await findJob(call, requestState);
  if (round?.stage !== 'round' || round.method !== plan.judgedAs || !plan.names(round))
    return refuse(UNKNOWN_ROUND);
  exchange.job = round;
  // The upstream has the arguments already, so only changed ones could carry anything new.
  const isSameCall = digestOf(plan.repeated) === round.argumentsSha256;
  const answers = inputResponses && { inputResponses: inputResponsesOf(inputResponses) };
  const outgoing = outgoingText([answers, isSameCall || plan.repeated], new Set(round.issued));
  const {
    upstream: name,
    upstreamId,
    method,
    tool,
    resource,
    grantId,
    purpose,
    traceId,
    argumentsSha256,
  } = round;
  const origin = {
    upstream: name,
    upstreamId,
    method,
    tool,
    resource,
    grantId,
    purpose,
    traceId,
    argumentsSha256,
  };
  return followUp(call, exchange, { origin, outgoing }, async (upstream) => {
    if (!isSameCall) refuse(UNKNOWN_ROUND);
    const { check, converse, ...ready } = await plan.prepare(upstream, tool);
    await check?.();
    const added = { ...answers, requestState: round.handle ?? undefined };
    return {
      ...ready,
      upstream,
      sent: { ...plan.sent, ...answers },
      outgoing: () => outgoing,
      origin,
      converse: (depart, connection) => converse(depart, connection, added),
    };
  });
}

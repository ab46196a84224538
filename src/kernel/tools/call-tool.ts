import type { Tool } from '@modelcontextprotocol/server';
import { UNKNOWN_ROUND } from '../../../durable-objects/agent/tools/endings.ts';
import type { Origin } from '../../../durable-objects/agent/tools/jobs.ts';
import type { StoredUpstream } from '../../../durable-objects/authority/upstreams.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import { LIMITS } from '../../contract/limits.ts';
import { refuseField } from '../../contract/operation.ts';
import { refuse } from '../../contract/refusals.ts';
import { TOOL_SEPARATOR, UpstreamName } from '../../contract/tools.ts';
import { digestOf } from '../../crypto/digest.ts';
import { type Answer, readCallAnswer } from '../../upstream/answers.ts';
import { flawInArguments } from '../../upstream/arguments.ts';
import { type Catalog, fetchCatalog, forgetCatalog, recentCatalog } from '../../upstream/catalog.ts';
import type { Connection, Progress } from '../../upstream/connection.ts';
import { isDeeperThan, type JsonObject, member } from '../../upstream/json.ts';
import { isToolName, joinedName, mayBeRespelled, splitName, toolResource } from '../../upstream/names.ts';
import {
  hasTasks,
  inputResponsesOf,
  relayedCapabilities,
  TASKS_CAPABILITY,
} from '../../upstream/requests.ts';
import { headerSays, headerText, issuedByTool, mirroredArguments } from '../../upstream/schemas.ts';
import { obtainPermit } from '../authorize.ts';
import type { Call } from '../call.ts';
import { type LateContent, remember } from '../flow.ts';
import { reachOf } from '../reach.ts';
import { Exchange, type Outbound, type Relayed } from './exchange.ts';
import { findJob, permitFollowUp } from './follow-up.ts';
import { reaches } from './list-tools.ts';
import { findUpstream } from './upstreams.ts';

export interface ToolCall {
  /** Set at `/mcp/{upstream}`, where names are unchanged. Otherwise the name begins with the upstream's. */
  only?: string;
  name: string;
  arguments: JsonObject;
  inputResponses?: JsonObject;
  requestState?: string;
  /** The client capabilities that the caller declared. */
  declared: unknown;
  /** Reads the request's `Mcp-Param-*` headers, in the revision that has them. */
  header?: (name: string) => string | null;
  onProgress?: (progress: Progress) => void;
}

interface Target {
  upstream: string;
  tool: string;
}

interface Offered {
  upstream: StoredUpstream;
  catalog: Catalog;
  tool: Tool;
}

const MISSING_CAPABILITY = -32021;

const noSuchTool = (): never =>
  refuse('not_found', 'There is no such tool. tools/list names those that you may call.');

/** Relays a `tools/call`: a new one, or the retry of one that asked for input. */
export function callTool(call: Call<'turn'>, request: ToolCall): Promise<Relayed> {
  return new Exchange(call, 'tools/call').run(async (exchange) => {
    if (isDeeperThan(request.arguments, LIMITS.jsonDepth))
      refuse('too_large', `arguments: is nested more than ${LIMITS.jsonDepth} deep`);
    const isRetry = request.requestState !== undefined || request.inputResponses !== undefined;
    return (isRetry ? retry : open)(call, exchange, request);
  });
}

async function open(call: Call<'turn'>, exchange: Exchange, request: ToolCall): Promise<Outbound> {
  const target = await targetOf(call, request);
  const resource = toolResource(target.upstream, target.tool);
  const upstream = await findUpstream(call, target.upstream);
  // The upstream hears nothing, not even a request for its tools, until the grant is confirmed.
  let offering: Promise<Offered> | undefined;
  const offered = (): Promise<Offered> => (offering ??= offer(call, upstream, target.tool));
  const outgoingTo = ({ tool }: Offered): Uint8Array =>
    outgoingText(request.arguments, new Set(issuedByTool(tool)));
  const content: LateContent = async () => outgoingTo(await offered());
  const cost = upstream?.cost.perExchange;
  const permit = await obtainPermit(call, { need: { resource, action: 'call' }, cost, content });
  exchange.permit = permit;

  const found = await offered();
  await checkArguments(call, found, request);
  const sent = { arguments: request.arguments };
  const origin: Origin = {
    ...target,
    upstreamId: found.upstream.id,
    resource,
    grantId: permit.grantId,
    purpose: call.caller.purpose,
    argumentsSha256: digestOf(request.arguments),
  };
  const converse = (connection: Connection): Promise<Answer> => send(connection, found, request, sent);
  return { upstream: found.upstream, sent, outgoing: () => outgoingTo(found), origin, converse };
}

/** A round knows its tool. Looking a respelled name up again would need reach, which a spent grant has lost. */
const namesTool = ({ only, name }: ToolCall, { upstream, tool }: Target): boolean =>
  only === undefined
    ? name === joinedName(upstream, tool) || name === upstream + TOOL_SEPARATOR + tool
    : only === upstream && name === tool;

async function retry(call: Call<'turn'>, exchange: Exchange, request: ToolCall): Promise<Outbound> {
  const { requestState, inputResponses } = request;
  const round = requestState === undefined ? null : await findJob(call, requestState);
  if (round?.stage !== 'round' || !namesTool(request, round)) return refuse(UNKNOWN_ROUND);
  // The upstream has the arguments already, so only changed ones could carry anything new.
  const isSameCall = digestOf(request.arguments) === round.argumentsSha256;
  const answers = inputResponses && { inputResponses: inputResponsesOf(inputResponses) };
  const outgoing = outgoingText([answers, isSameCall || request.arguments], new Set(round.issued));
  const upstream = await permitFollowUp(call, exchange, round, outgoing);
  if (!isSameCall) refuse(UNKNOWN_ROUND);

  const found = await offer(call, upstream, round.tool);
  await checkArguments(call, found, request);
  const sent = { arguments: request.arguments, ...answers };
  const params = round.handle === null ? sent : { ...sent, requestState: round.handle };
  const { tool, upstreamId, resource, grantId, purpose, argumentsSha256 } = round;
  const origin = { upstream: upstream.name, upstreamId, tool, resource, grantId, purpose, argumentsSha256 };
  return {
    upstream,
    sent,
    outgoing: () => outgoing,
    origin,
    converse: (connection) => send(connection, found, request, params),
  };
}

async function targetOf(call: Call<'turn'>, { only, name }: ToolCall): Promise<Target> {
  const named = only === undefined ? splitName(name) : { upstream: only, tool: name };
  const upstream = UpstreamName.safeParse(named?.upstream).data;
  if (!named || upstream === undefined || !isToolName(named.tool)) return noSuchTool();
  const isRespelled =
    only === undefined &&
    mayBeRespelled(named.tool) &&
    reaches(await reachOf(call.objects, call.caller), upstream);
  const registered = isRespelled ? await findUpstream(call, upstream) : undefined;
  const real =
    registered && (await lookUp(call, registered, (tool) => joinedName(upstream, tool.name) === name));
  return { upstream, tool: real?.tool.name ?? named.tool };
}

async function lookUp(
  call: Call,
  upstream: StoredUpstream,
  isWanted: (tool: Tool) => boolean,
): Promise<Offered | undefined> {
  const recent = recentCatalog(upstream);
  const catalog = recent?.tools.some(isWanted) ? recent : await fetchCatalog(call.env, upstream);
  const tool = catalog.tools.find(isWanted);
  return tool && { upstream, catalog, tool };
}

const offer = async (call: Call, upstream: StoredUpstream | undefined, name: string): Promise<Offered> =>
  (upstream && (await lookUp(call, upstream, (tool) => tool.name === name))) ?? noSuchTool();

async function checkArguments(
  call: Call<'turn'>,
  { upstream, tool }: Offered,
  request: ToolCall,
): Promise<void> {
  const { header, arguments: args } = request;
  const [mismatch] =
    mirroredArguments(tool.inputSchema, args).find(
      ([name, value]) => header && !headerSays(header(name), value),
    ) ?? [];
  const flaw = mismatch ?? flawInArguments(upstream.name, tool, args);
  if (flaw === undefined) return;
  // The refusal quotes the schema, which the upstream wrote.
  if (upstream.trust === 'untrusted') await remember(call, tool.inputSchema);
  if (mismatch)
    refuse('invalid_request', `The header ${mismatch} does not repeat its argument.`, { header: mismatch });
  refuseField('arguments', flaw);
}

async function send(
  connection: Connection,
  { upstream, catalog, tool }: Offered,
  { only, declared, onProgress, arguments: args }: ToolCall,
  params: JsonObject,
): Promise<Answer> {
  const mirrored = catalog.isModern ? mirroredArguments(tool.inputSchema, args) : [];
  const headers = Object.fromEntries(mirrored.map(([name, value]) => [name, headerText(value)]));
  const ask = async (capabilities: JsonObject): Promise<Answer> =>
    readCallAnswer(
      connection,
      await connection.request(
        'tools/call',
        { name: tool.name, ...params },
        { capabilities, headers, onProgress },
      ),
    );
  try {
    if (!catalog.isModern) await connection.initialize();
    const capabilities = relayedCapabilities(declared);
    const answer = await ask(capabilities);
    // At `/mcp` the tool `tasks_get` stands in for the extension, but only for a tool that will not run without it.
    const needsTask =
      answer.kind === 'error' &&
      answer.error.code === MISSING_CAPABILITY &&
      hasTasks(member(answer.error.data, 'requiredCapabilities'));
    const standsIn = needsTask && only === undefined && !hasTasks(capabilities);
    return standsIn ? await ask({ ...capabilities, ...TASKS_CAPABILITY }) : answer;
  } catch (thrown) {
    // It may have come back as another revision, or with other tools.
    forgetCatalog(upstream);
    throw thrown;
  }
}

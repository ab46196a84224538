import type { Tool } from '@modelcontextprotocol/server';
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import type { Relayed } from '../../contract/mcp.ts';
import { refuseField } from '../../contract/operation.ts';
import type { Checked } from '../../contract/operations.ts';
import { refuse } from '../../contract/refusals.ts';
import { TOOL_SEPARATOR, UpstreamName } from '../../contract/tools.ts';
import { digestOf } from '../../crypto/digest.ts';
import { UNKNOWN_ROUND } from '../../tasks/life.ts';
import { type Answer, readCallAnswer } from '../../upstream/answers.ts';
import { flawInArguments } from '../../upstream/arguments.ts';
import { type Catalog, fetchCatalog, recentCatalog } from '../../upstream/catalog.ts';
import { type JsonObject, member } from '../../upstream/json.ts';
import { isToolName, joinedName, mayBeRespelled, splitName, toolResource } from '../../upstream/names.ts';
import {
  hasTasks,
  inputResponsesOf,
  relayedCapabilities,
  TASKS_CAPABILITY,
} from '../../upstream/requests.ts';
import { headerSays, headerText, issuedByTool, mirroredArguments } from '../../upstream/schemas.ts';
import type { Call, Handler } from '../call.ts';
import { type LateContent, remember } from '../flow.ts';
import { reachOf } from '../reach.ts';
import { Exchange, type Outbound } from './exchange.ts';
import { findJob, followUp } from './follow-up.ts';
import { reaches } from './list-tools.ts';
import { findUpstream } from './upstreams.ts';

type ToolCall = Checked<'callTool'>;

interface Target {
  upstream: string;
  tool: string;
  hasWaited?: boolean;
}

interface Offered {
  upstream: StoredUpstream;
  catalog: Catalog;
  tool: Tool;
  hasWaited: boolean;
}

const MISSING_CAPABILITY = -32021;

const noSuchTool = (): never =>
  refuse('not_found', 'There is no such tool. tools/list names those that you may call.');

/** Relays a `tools/call`: a new one, or the retry of one that asked for input. */
export const callTool: Handler<'callTool'> = (call, request) => {
  const isRetry = request.requestState !== undefined || request.inputResponses !== undefined;
  return new Exchange(call, 'tools/call').run((exchange) =>
    (isRetry ? retry : open)(call, exchange, request),
  );
};

async function open(call: Call<'turn'>, exchange: Exchange, request: ToolCall): Promise<Relayed> {
  const { hasWaited, ...target } = await targetOf(call, request);
  const resource = toolResource(target.upstream, target.tool);
  const upstream = await findUpstream(call, target.upstream);
  // The upstream hears nothing, not even a request for its tools, until the grant is confirmed.
  let offering: Promise<Offered> | undefined;
  const offered = (): Promise<Offered> => (offering ??= offer(call, upstream, target.tool));
  const outgoingTo = ({ tool }: Offered): Uint8Array =>
    outgoingText(request.arguments, new Set(issuedByTool(tool)));
  const content: LateContent = async () => outgoingTo(await offered());
  const use = { need: { resource, action: 'call' }, cost: upstream?.cost.perExchange, content } as const;
  return exchange.relay(use, async ({ grantId }) => {
    const found = await offered();
    await checkArguments(call, found, request);
    const sent = { arguments: request.arguments };
    const began = { upstreamId: found.upstream.id, resource, grantId, purpose: call.caller.purpose };
    return {
      ...sending(call, found, request, sent),
      hasWaited: hasWaited || found.hasWaited,
      sent,
      outgoing: () => outgoingTo(found),
      origin: { ...target, ...began, argumentsSha256: digestOf(request.arguments) },
    };
  });
}

/** A round knows its tool. Looking a respelled name up again would need reach, which a spent grant has lost. */
const namesTool = ({ only, name }: ToolCall, { upstream, tool }: Target): boolean =>
  only === undefined
    ? name === joinedName(upstream, tool) || name === upstream + TOOL_SEPARATOR + tool
    : only === upstream && name === tool;

async function retry(call: Call<'turn'>, exchange: Exchange, request: ToolCall): Promise<Relayed> {
  const { requestState, inputResponses } = request;
  const round = requestState === undefined ? null : await findJob(call, requestState);
  if (round?.stage !== 'round' || !namesTool(request, round)) return refuse(UNKNOWN_ROUND);
  // The upstream has the arguments already, so only changed ones could carry anything new.
  const isSameCall = digestOf(request.arguments) === round.argumentsSha256;
  const answers = inputResponses && { inputResponses: inputResponsesOf(inputResponses) };
  const outgoing = outgoingText([answers, isSameCall || request.arguments], new Set(round.issued));
  return followUp(call, exchange, round, outgoing, async (upstream) => {
    if (!isSameCall) refuse(UNKNOWN_ROUND);
    const found = await offer(call, upstream, round.tool);
    await checkArguments(call, found, request);
    const sent = { arguments: request.arguments, ...answers };
    const params = round.handle === null ? sent : { ...sent, requestState: round.handle };
    const { tool, upstreamId, resource, grantId, purpose, argumentsSha256 } = round;
    const origin = { upstream: upstream.name, upstreamId, tool, resource, grantId, purpose, argumentsSha256 };
    return { ...sending(call, found, request, params), sent, outgoing: () => outgoing, origin };
  });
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
  return { upstream, tool: real?.tool.name ?? named.tool, hasWaited: isRespelled };
}

async function lookUp(
  call: Call,
  upstream: StoredUpstream,
  isWanted: (tool: Tool) => boolean,
): Promise<Offered | undefined> {
  const recent = recentCatalog(upstream);
  const catalog = recent?.tools.some(isWanted) ? recent : await fetchCatalog(call.env, upstream);
  const tool = catalog.tools.find(isWanted);
  return tool && { upstream, catalog, tool, hasWaited: catalog !== recent };
}

const offer = async (call: Call, upstream: StoredUpstream | undefined, name: string): Promise<Offered> =>
  (upstream && (await lookUp(call, upstream, (tool) => tool.name === name))) ?? noSuchTool();

async function checkArguments(
  call: Call<'turn'>,
  { upstream, tool }: Offered,
  request: ToolCall,
): Promise<void> {
  const { headers, arguments: args } = request;
  const [mismatch] =
    mirroredArguments(tool.inputSchema, args).find(
      ([name, value]) => headers && !headerSays(headers[name.toLowerCase()] ?? null, value),
    ) ?? [];
  const flaw = mismatch ?? flawInArguments(upstream.name, tool, args);
  if (flaw === undefined) return;
  // The refusal quotes the schema, which the upstream wrote.
  if (upstream.trust === 'untrusted') await remember(call, tool.inputSchema);
  if (mismatch)
    refuse('invalid_request', `The header ${mismatch} does not repeat its argument.`, { header: mismatch });
  refuseField('arguments', flaw);
}

function sending(
  { onProgress }: Call,
  { upstream, catalog, tool, hasWaited }: Offered,
  { only, declared, arguments: args }: ToolCall,
  params: JsonObject,
): Omit<Outbound, 'sent' | 'outgoing' | 'origin'> {
  const mirrored = catalog.isModern ? mirroredArguments(tool.inputSchema, args) : [];
  const headers = Object.fromEntries(mirrored.map(([name, value]) => [name, headerText(value)]));
  const converse: Outbound['converse'] = async (connection, gate) => {
    const ask = async (capabilities: JsonObject): Promise<Answer> =>
      readCallAnswer(
        connection,
        await connection.request(
          'tools/call',
          { name: tool.name, ...params },
          { capabilities, headers, onProgress },
        ),
      );
    const capabilities = relayedCapabilities(declared);
    const answer = await ask(capabilities);
    // At `/mcp` the tool `tasks_get` stands in for the extension, but only for a tool that will not run without it.
    const needsTask =
      answer.kind === 'error' &&
      answer.error.code === MISSING_CAPABILITY &&
      hasTasks(member(answer.error.data, 'requiredCapabilities'));
    if (!needsTask || only !== undefined || hasTasks(capabilities)) return answer;
    await gate();
    return ask({ ...capabilities, ...TASKS_CAPABILITY });
  };
  return { upstream, hasWaited, needsHandshake: !catalog.isModern, converse };
}

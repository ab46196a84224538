import type { Tool } from '@modelcontextprotocol/server';
import { settingsOf, type StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import { fieldRefusal } from '../../contract/operation.ts';
import type { Checked } from '../../contract/operations.ts';
import { type Refusal, refusal, refuse } from '../../contract/refusals.ts';
import { type Answer, readCallAnswer } from '../../upstream/answers.ts';
import { flawInArguments } from '../../upstream/arguments.ts';
import { headerSays, headerText, mirroredArguments } from '../../upstream/headers.ts';
import { type JsonObject, member } from '../../upstream/json.ts';
import { hasTasks, TASKS_CAPABILITY } from '../../upstream/requests.ts';
import { issuedByTool } from '../../upstream/schemas.ts';
import type { Call, Handler } from '../call.ts';
import { remember } from '../flow.ts';
import { type Catalog, catalogFor } from './catalog.ts';
import { isNamed, noSuch, targetOf } from './named.ts';
import { acceptedOf } from './pins.ts';
import { type Prepared, relay } from './relay.ts';

type ToolCall = Checked<'callTool'>;

const MISSING_CAPABILITY = -32021;

/** A list this young is not asked for again just to refuse some arguments. */
const YOUNG_MS = 30_000;

export const callTool: Handler<'callTool'> = async (call, request) => {
  let called: Tool | undefined;
  const relayed = await relay(call, request, {
    method: 'tools/call',
    sent: { arguments: request.arguments },
    repeated: request.arguments,
    isRuled: true,
    target: () =>
      targetOf(call, 'tools', request, async (upstream, isWanted) =>
        (await catalogFor(call, upstream, ({ tools }) => tools.some(isWanted))).tools.find(isWanted),
      ),
    names: (round) => isNamed(request, round),
    async prepare(registered, name) {
      const upstream = registered ?? noSuch('tools');
      const { tool, flaw, info, hasWaited } = await lookUp(call, upstream, name, request);
      called = tool;
      return {
        isModern: info.isModern,
        hasWaited,
        tool,
        outgoing: () => outgoingText(request.arguments, new Set(issuedByTool(tool))),
        async check() {
          if (!flaw) return;
          // The refusal quotes the schema, which the upstream wrote.
          if (upstream.trust === 'untrusted') await remember(call, tool.inputSchema);
          refuse(flaw);
        },
        converse: sending(tool, request),
      };
    },
  });
  return { ...relayed, tool: called };
};

/** The stored list lets a call through. Only what the upstream says now refuses one. */
async function lookUp(
  call: Call<'turn'>,
  upstream: StoredUpstream,
  name: string,
  request: ToolCall,
): Promise<Catalog & { tool: Tool; flaw?: Refusal; hasWaited: boolean }> {
  const judge = async ({ tools }: Catalog): Promise<{ tool?: Tool; isAccepted: boolean; flaw?: Refusal }> => {
    const tool = tools.find((each) => each.name === name);
    if (!tool) return { isAccepted: false };
    return {
      tool,
      isAccepted: (await acceptedOf(call, upstream, [tool])).length > 0,
      flaw: flawOf(upstream, tool, request),
    };
  };
  let verdict: Awaited<ReturnType<typeof judge>> | undefined;
  const catalog = await catalogFor(call, upstream, async (stored) => {
    verdict = await judge(stored);
    return verdict.isAccepted && (!verdict.flaw || Date.now() - stored.atMs < YOUNG_MS);
  });
  const {
    tool = noSuch('tools'),
    isAccepted,
    flaw,
  } = (!catalog.hasWaited && verdict) || (await judge(catalog));
  // guard: withheld-tool-is-not-called
  if (!isAccepted)
    refuse('tool_changed', 'This tool is new or has changed, and no owner has accepted it yet.');
  return { ...catalog, tool, flaw };
}

function flawOf(
  upstream: StoredUpstream,
  tool: Tool,
  { headers, arguments: args }: ToolCall,
): Refusal | undefined {
  const [header] =
    mirroredArguments(tool.inputSchema, args).find(
      ([name, value]) => headers && !headerSays(headers[name.toLowerCase()] ?? null, value),
    ) ?? [];
  if (header)
    return refusal('invalid_request', `The header ${header} does not repeat its argument.`, { header });
  const flaw = settingsOf(upstream).checkArguments ? flawInArguments(tool, args) : undefined;
  return flaw === undefined ? undefined : fieldRefusal('arguments', flaw);
}

const sending =
  (tool: Tool, { upstream: only, arguments: args }: ToolCall): Prepared['converse'] =>
  async (depart, connection, retry) => {
    const mirrored = mirroredArguments(tool.inputSchema, args);
    const headers = Object.fromEntries(mirrored.map(([name, value]) => [name, headerText(value)]));
    let declared: JsonObject = {};
    const ask = async (more: JsonObject): Promise<Answer> =>
      readCallAnswer(
        connection,
        await depart((options) => {
          declared = { ...options.capabilities, ...more };
          const modern = !connection.session && { capabilities: declared, headers };
          return connection.request(
            'tools/call',
            { name: tool.name, arguments: args, ...retry },
            { ...options, ...modern },
          );
        }),
      );
    const answer = await ask({});
    // At `/mcp` the tool `tasks_get` stands in for the extension, but only for a tool that will not run without it.
    const needsTask =
      answer.kind === 'error' &&
      answer.error.code === MISSING_CAPABILITY &&
      hasTasks(member(answer.error.data, 'requiredCapabilities'));
    return needsTask && only === undefined && !connection.session && !hasTasks(declared)
      ? ask(TASKS_CAPABILITY)
      : answer;
  };

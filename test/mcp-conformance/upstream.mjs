// What the conformance scenarios ask for by name, on the official server SDK.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLIENT_CAPABILITIES_META_KEY,
  createMcpHandler,
  McpServer,
  MissingRequiredClientCapabilityError,
  ResourceTemplate,
} from '@modelcontextprotocol/server';
import {
  declaresTasksExtension,
  InMemoryTaskStore,
  TasksExtension,
} from '@modelcontextprotocol/server/ext/tasks';
import { listenWith } from '../mcp/listen.mjs';
import { AUDIO, failure, IMAGE, PROMPTS, RESOURCE, RESOURCES, says, text } from './content.mjs';

const store = new InMemoryTaskStore();
const tasks = new TasksExtension(store, { defaultPollIntervalMs: 100 });

const elicit = (field, type = 'string') => ({
  method: 'elicitation/create',
  params: {
    message: `Give ${field}.`,
    requestedSchema: { type: 'object', properties: { [field]: { type } } },
  },
});
const SAMPLE = {
  method: 'sampling/createMessage',
  params: { messages: [{ role: 'user', content: text('Name a city.') }], maxTokens: 20 },
};
const ROOTS = { method: 'roots/list', params: {} };

const declared = ({ mcpReq }) => mcpReq.envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? {};

/** Asks for each set of inputs in turn, and again for as long as one is missing. */
const asking =
  (rounds, finish = (answers) => says(`state-ok ${JSON.stringify(answers)}`)) =>
  (_args, context) => {
    const answers = context.mcpReq.inputResponses ?? {};
    let round = Number(context.mcpReq.requestState() ?? 0);
    if (Object.keys(rounds[round]).every((key) => key in answers)) round++;
    if (round === rounds.length) return finish(answers, context);
    return { resultType: 'input_required', inputRequests: rounds[round], requestState: String(round) };
  };

async function asTask(context, work) {
  const task = await tasks.create(context);
  const handle = store.handle(task.taskId);
  work(handle).then(handle.complete, (error) => handle.fail({ code: -32603, message: error.message }));
  return task;
}

const answered = (requests) => (_args, context) =>
  asTask(context, async (task) => says(JSON.stringify(await task.requireInput(requests))));

const TOOLS = {
  // Some scenarios call whichever tool is listed first, with no capabilities.
  any_call: () => says('Called.'),
  test_simple_text: () => says('Some text.'),
  test_image_content: () => ({ content: [IMAGE] }),
  test_audio_content: () => ({ content: [AUDIO] }),
  test_embedded_resource: () => ({ content: [RESOURCE] }),
  test_multiple_content_types: () => ({ content: [text('Three kinds.'), IMAGE, RESOURCE] }),
  test_error_handling: () => failure('It always fails.'),
  async test_tool_with_progress(_args, { mcpReq }) {
    const progressToken = mcpReq._meta?.progressToken;
    for (const progress of progressToken === undefined ? [] : [0, 50, 100]) {
      await mcpReq.notify({
        method: 'notifications/progress',
        params: { progressToken, progress, total: 100 },
      });
      await sleep(50);
    }
    return says('Done.');
  },
  test_logging_tool: () => says('Nothing was logged.'),
  test_custom_headers: ({ region }) => says(`In ${region}.`),
  json_schema_2020_12_tool: () => says('Valid.'),
  test_missing_capability(_args, context) {
    if (declared(context).sampling) return says('Sampling is declared.');
    throw new MissingRequiredClientCapabilityError({ requiredCapabilities: { sampling: {} } });
  },

  test_streaming_elicitation: asking([{ name: elicit('name') }]),
  test_input_required_result_elicitation: asking([{ user_name: elicit('name') }]),
  test_input_required_result_sampling: asking([{ capital_question: SAMPLE }]),
  test_input_required_result_list_roots: asking([{ client_roots: ROOTS }]),
  test_input_required_result_request_state: asking([{ confirm: elicit('ok', 'boolean') }]),
  test_input_required_result_tampered_state: asking([{ confirm: elicit('ok', 'boolean') }]),
  test_input_required_result_multiple_inputs: asking([
    { user_name: elicit('name'), greeting: SAMPLE, client_roots: ROOTS },
  ]),
  test_input_required_result_multi_round: asking([{ step1: elicit('name') }, { step2: elicit('color') }]),
  test_input_required_result_capabilities: (args, context) =>
    asking([declared(context).elicitation ? { name: elicit('name') } : { city: SAMPLE }])(args, context),

  greet: ({ name }) => says(`Hello, ${name}!`),
  slow_compute({ seconds = 0 }, context) {
    const work = (task) => sleep(seconds * 1000, says('Computed.'), { signal: task?.signal, ref: false });
    return declaresTasksExtension(context) ? asTask(context, work) : work();
  },
  failing_job: (_args, context) => asTask(context, () => sleep(300, failure('The job failed.'))),
  protocol_error_job: (_args, context) => asTask(context, () => Promise.reject(new Error('The job broke.'))),
  confirm_delete: answered({ confirm: elicit('confirm', 'boolean') }),
  multi_input: answered({ name: elicit('name'), confirm: elicit('confirm', 'boolean') }),
  test_tool_with_task: asking([{ user_name: elicit('name') }], (answers, context) =>
    asTask(context, async () => says(`Hello, ${answers.user_name.content.name}!`)),
  ),
};

const ALL_PROMPTS = {
  ...PROMPTS,
  test_input_required_result_prompt: asking(
    [{ user_context: elicit('context') }],
    PROMPTS.test_simple_prompt,
  ),
};

const string = { type: 'string' };
const SCHEMAS = {
  test_custom_headers: { properties: { region: { ...string, 'x-mcp-header': 'Region' } } },
  json_schema_2020_12_tool: {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    $defs: {
      address: { $anchor: 'addressDef', type: 'object', properties: { street: string, city: string } },
    },
    properties: {
      name: string,
      address: { $ref: '#/$defs/address' },
      contactMethod: { ...string, enum: ['phone', 'email'] },
      phone: string,
      email: string,
    },
    allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
    if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
    then: { required: ['phone'] },
    else: { required: ['email'] },
    additionalProperties: false,
  },
};

function server() {
  const mcp = new McpServer(
    { name: 'fixture', version: '1.0.0' },
    { capabilities: { tools: {}, prompts: {}, completions: {} }, extensions: [tasks] },
  );
  mcp.server.setRequestHandler('tools/list', () => ({
    tools: Object.keys(TOOLS).map((name) => ({
      name,
      description: name,
      inputSchema: { type: 'object', ...SCHEMAS[name] },
    })),
  }));
  mcp.server.setRequestHandler('tools/call', ({ params }, context) =>
    TOOLS[params.name](params.arguments ?? {}, context),
  );
  mcp.server.setRequestHandler('prompts/list', () => ({
    prompts: Object.keys(ALL_PROMPTS).map((name) => ({ name, description: name })),
  }));
  mcp.server.setRequestHandler('prompts/get', ({ params }, context) =>
    ALL_PROMPTS[params.name](params.arguments ?? {}, context),
  );
  mcp.server.setRequestHandler('completion/complete', () => ({ completion: { values: ['paris', 'park'] } }));
  for (const [uri, content] of Object.entries(RESOURCES))
    mcp.registerResource(uri, uri, { description: uri }, () => ({ contents: [{ uri, ...content }] }));
  const template = new ResourceTemplate('test://template/{id}/data', { list: undefined });
  mcp.registerResource('data', template, {}, ({ href }, { id }) => ({
    contents: [{ uri: href, text: `Data for ${id}.` }],
  }));
  return mcp;
}

export const startFixture = () => listenWith(createMcpHandler(server).fetch);

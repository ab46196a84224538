// A server of 2025 that keeps sessions, and asks its client in mid call. It is on the official SDK of that revision.
import { randomUUID } from 'node:crypto';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { listen } from '../mcp/listen.mjs';
import { says, text } from './content.mjs';

const form = (properties) => ({
  method: 'elicitation/create',
  params: { message: 'Fill this in.', requestedSchema: { type: 'object', properties } },
});
const oneOf = (...values) => ({ type: 'string', enum: values });
const OPTIONS = oneOf('option1', 'option2', 'option3');
const TITLED = ['value1', 'value2', 'value3'].map((value) => ({ const: value, title: `The ${value}` }));

const QUESTIONS = {
  test_sampling: {
    method: 'sampling/createMessage',
    params: { messages: [{ role: 'user', content: text('Name a city.') }], maxTokens: 100 },
  },
  test_elicitation: form({ username: { type: 'string' }, email: { type: 'string' } }),
  test_elicitation_sep1034_defaults: form({
    name: { type: 'string', default: 'John Doe' },
    age: { type: 'integer', default: 30 },
    score: { type: 'number', default: 95.5 },
    status: { ...oneOf('active', 'inactive', 'pending'), default: 'active' },
    verified: { type: 'boolean', default: true },
  }),
  test_elicitation_sep1330_enums: form({
    untitledSingle: OPTIONS,
    titledSingle: { type: 'string', oneOf: TITLED },
    legacyEnum: { ...oneOf('opt1', 'opt2', 'opt3'), enumNames: ['One', 'Two', 'Three'] },
    untitledMulti: { type: 'array', items: OPTIONS },
    titledMulti: { type: 'array', items: { anyOf: TITLED } },
  }),
};

export function startAskingFixture() {
  const sessions = new Map();
  async function open() {
    const mcp = new McpServer({ name: 'asking', version: '1.0.0' });
    for (const [name, question] of Object.entries(QUESTIONS))
      mcp.registerTool(name, {}, async ({ sendRequest }) =>
        says(JSON.stringify(await sendRequest(question, ResultSchema))),
      );
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await mcp.connect(transport);
    return transport;
  }
  return listen(async (incoming, outgoing) => {
    const transport = sessions.get(incoming.headers['mcp-session-id']) ?? (await open());
    await transport.handleRequest(incoming, outgoing);
  });
}

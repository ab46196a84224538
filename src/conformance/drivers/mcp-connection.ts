import { LeaseholdError, type Refusal } from '../../client/index.ts';
import { META } from '../../contract/tools.ts';
import { type Post, postRpc } from './rpc.ts';

export const MCP_VERSION = '2026-07-28';
export const TASKS_EXTENSION = { 'io.modelcontextprotocol/tasks': {} };

export interface McpResult {
  isError?: boolean;
  structuredContent?: unknown;
  tools?: { name: string }[];
  taskId?: string;
  status?: string;
  _meta?: Record<string, unknown>;
}

interface Answer {
  result?: McpResult;
  /** JSON-RPC's, or Leasehold's own if the credential was refused before MCP began. */
  error?: { kind?: string; data?: Record<string, unknown> };
}

/** MCP without an SDK, which would check a call against the listed tools and so never send what a row must send. */
export class McpConnection {
  readonly #post: Post;
  readonly #credential: string;

  constructor(post: Post, credential: string) {
    this.#post = post;
    this.#credential = credential;
  }

  async toolNames(): Promise<string[]> {
    const { tools = [] } = await this.#request('tools/list', {});
    return tools.map(({ name }) => name);
  }

  callTool(name: string, input: object = {}): Promise<McpResult> {
    return this.#request('tools/call', { name, arguments: input }, name);
  }

  getPrompt(name: string): Promise<McpResult> {
    return this.#request('prompts/get', { name }, name);
  }

  getTask(taskId: string): Promise<McpResult> {
    return this.#request('tasks/get', { taskId }, taskId);
  }

  async #request(method: string, params: object, name?: string): Promise<McpResult> {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': MCP_VERSION,
      'io.modelcontextprotocol/clientCapabilities': { extensions: TASKS_EXTENSION },
    };
    const response = await postRpc(this.#post, {
      credential: this.#credential,
      headers: {
        accept: 'application/json, text/event-stream',
        'mcp-protocol-version': MCP_VERSION,
        'mcp-method': method,
        ...(name !== undefined && { 'mcp-name': name }),
      },
      method,
      params: { ...params, _meta },
    });
    const { result, error } = await readAnswer(response);
    const why = error?.kind ? error : (error?.data ?? result?._meta)?.[META.error];
    if (why) throw new LeaseholdError(why as Refusal);
    if (!result || result.isError) throw new Error(`${method} answered ${JSON.stringify(error ?? result)}`);
    return result;
  }
}

/** In an event stream, the answer is the last event. */
async function readAnswer(response: Response): Promise<Answer> {
  const text = await response.text();
  const isStream = response.headers.get('content-type')?.startsWith('text/event-stream');
  return JSON.parse(isStream ? (text.match(/(?<=^data:).*/gm)?.at(-1) ?? '{}') : text) as Answer;
}

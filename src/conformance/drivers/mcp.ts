import type { Output } from '../../contract/operations.ts';
import type { Calls, Driver } from './driver.ts';
import { httpDriver } from './http.ts';

/** The operations that are also tools, with the same fields. */
const TOOLS = {
  getReach: 'reach',
  send: 'messages_send',
  request: 'messages_request',
  getDelivery: 'messages_get',
  reply: 'messages_reply',
  receive: 'inbox_receive',
  ack: 'inbox_ack',
  listFiles: 'files_list',
  putFile: 'files_write',
  search: 'files_search',
} satisfies Partial<Record<keyof Calls, string>>;

/** An agent does by MCP all that MCP has a tool for. Owners and devices have no MCP, and use HTTP. */
export function mcpDriver(url: string): Driver {
  const http = httpDriver(url);
  return {
    face: 'mcp',
    routes: http.routes,
    as(credential) {
      const actor = http.as(credential);
      if (!/^lh_(agent|turn)_/.test(credential)) return actor;
      const call = async (tool: string, input: object): Promise<unknown> =>
        (await actor.mcp.callTool(tool, input)).structuredContent;
      const tools = Object.entries(TOOLS).map(([name, tool]) => [name, (input: object) => call(tool, input)]);
      return {
        ...actor,
        ...(Object.fromEntries(tools) as Partial<Calls>),
        async getFile(input) {
          const file = (await call('files_read', input)) as Omit<Output<'getFile'>, 'content'> & {
            content: string;
          };
          return { ...file, content: new TextEncoder().encode(file.content) };
        },
      };
    },
  };
}

// A small MCP server for 11-policy.mjs, with tools for payments and for repositories.
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { serve } from './serve-mcp.mjs';

const says = (text) => ({ content: [{ type: 'text', text }] });

export const startUpstream = () =>
  serve(
    createMcpHandler(() => {
      const server = new McpServer({ name: 'shop', version: '1.0.0' });
      const [refund, repo] = [z.object({ amount: z.number() }), z.object({ repo: z.string() })];
      server.registerTool('refund', { inputSchema: refund }, ({ amount }) => says(`refunded ${amount}`));
      server.registerTool('push', { inputSchema: repo }, ({ repo }) => says(`pushed to ${repo}`));
      server.registerTool('balance', { annotations: { readOnlyHint: true } }, () =>
        says('1,200 in the till'),
      );
      return server;
    }),
  );

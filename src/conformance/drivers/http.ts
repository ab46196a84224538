import { createClient } from '../../client/index.ts';
import type { Driver } from './driver.ts';
import { McpConnection } from './mcp-connection.ts';

export const httpDriver = (url: string): Driver => ({
  face: 'http',
  routes: { url: url.replace(/\/+$/, ''), fetch: (route, init) => fetch(route, init) },
  as: (credential) => ({
    // A row must see the first answer, so nothing is retried.
    ...createClient({ url, credential, retries: 0 }),
    mcp: new McpConnection((init) => fetch(`${url.replace(/\/+$/, '')}/mcp`, init), credential),
  }),
});

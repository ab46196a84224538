// The built Worker and its upstreams, each on a real loopback port.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onTestFinished, vi } from 'vitest';
import type { Input } from '../../src/client/index.ts';
import { type Server, sharedServer as runningServer } from '../support/server.ts';
import { caller } from './caller.ts';
import { listenWith } from './listen.mjs';
import { scripted } from './scripted.ts';

type Grant = Input<'createGrant'>;
type Holder = { token: string };

const IDENTITY = { name: 'test', version: '1.0.0' };

export const eventually = <T>(check: () => T | Promise<T>) =>
  vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** Gives each test a workspace on the shared server. */
export const sharedServer = () => async () => workspaceOn(await runningServer());

export const mcpOn = (server: Server, { token }: Holder, path = '/mcp') =>
  caller((init) => fetch(server.url + path, init), token);

export async function workspaceOn(server: Server) {
  const owner = await server.workspace();
  const grant = (subject: string, capabilities: Grant['capabilities'], constraints?: Grant['constraints']) =>
    owner.createGrant({ subject, capabilities, constraints });
  const options = ({ token }: Holder) => ({ requestInit: { headers: { authorization: `Bearer ${token}` } } });

  return Object.assign(owner, {
    server,
    grant,
    mcp: (who: Holder, path?: string) => mcpOn(server, who, path),
    turnOf: async (agent: typeof owner, input: Input<'openTurn'> = {}) =>
      server.as((await agent.openTurn(input)).token),

    async agent(id: string, ...capabilities: Grant['capabilities']) {
      const { key, keyId } = await owner.createAgent({ id });
      const grantId = capabilities.length > 0 ? (await grant(id, capabilities)).id : '';
      return Object.assign(server.as(key), { grantId, keyId });
    },

    async upstream(name: string, settings: Partial<Input<'putUpstream'>> = {}) {
      const script = scripted();
      const { url, stop } = await listenWith(script.answer);
      onTestFinished(stop);
      await owner.putUpstream({ name, url, ...settings });
      return Object.assign(script, { url, stop });
    },

    /** The official client of 2026, which can answer a question and follow a task. */
    async newClient(who: Holder, path = '/mcp') {
      const tasks = new TasksClientExtension();
      const settings = { capabilities: { elicitation: { form: {} } }, extensions: [tasks] };
      const client = new Client(IDENTITY, { ...settings, versionNegotiation: { mode: 'auto' } });
      await client.connect(new StreamableHTTPClientTransport(new URL(path, server.url), options(who)));
      onTestFinished(() => client.close());
      return Object.assign(client, { tasks });
    },

    /** The official client of 2025. */
    async oldClient(who: Holder, path = '/mcp') {
      const client = new OldClient(IDENTITY);
      await client.connect(new OldTransport(new URL(path, server.url), options(who)));
      onTestFinished(() => client.close());
      return client;
    },
  });
}

export type Gateway = Awaited<ReturnType<typeof workspaceOn>>;

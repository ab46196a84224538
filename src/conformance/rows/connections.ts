import { check, completed, refused } from '../checks.ts';
import type { Fixture } from '../fixture.ts';
import type { TokenAnswer } from '../oauth-client.ts';
import type { Rows } from '../row.ts';

const list = (fixture: Fixture, { access_token }: TokenAnswer): Promise<string[]> =>
  fixture.as(access_token).mcp.toolNames();

export const connectionRows: Rows = {
  'connection-ends-with-its-key': {
    promise:
      "Revoking an agent's key ends the connections that were made with it, and no refresh revives one.",
    control: 'A client signs in with the key, refreshes, and lists its tools.',
    expected: '`invalid_credential` for the access token, and `invalid_grant` for the refresh token.',
    async *run(fixture) {
      const [agent, client] = [await fixture.agent('chat'), fixture.oauthClient()];
      const tokens = await client.refresh(await client.signIn(agent));
      await list(fixture, tokens);
      yield;
      await completed(() => fixture.owner.revokeKey({ id: agent.keyId }));
      await refused(list(fixture, tokens), 'invalid_credential');
      check('the refresh', await client.refresh(tokens), { error: 'invalid_grant' });
    },
  },

  'refresh-token-reused': {
    promise: 'A refresh token that is used after its successor ends the connection.',
    control: 'Until the successor is used, repeating the refresh answers that same successor.',
    expected: '`invalid_grant`, and then `invalid_credential` for the newest access token.',
    async *run(fixture) {
      const client = fixture.oauthClient();
      const first = await client.signIn(await fixture.agent('chat'));
      const second = await client.refresh(first);
      check('the repeat', await client.refresh(first), { refresh_token: second.refresh_token });
      const third = await client.refresh(second);
      await list(fixture, third);
      yield;
      check('the reuse', await client.refresh(first), { error: 'invalid_grant' });
      await refused(list(fixture, third), 'invalid_credential');
    },
  },

  'access-token-elsewhere': {
    promise: 'An access token works only at the MCP endpoint that it was issued for.',
    control: 'A token for `/mcp` lists the tools there.',
    expected: "`invalid_credential` for it in the API, and for an upstream's token at `/mcp`.",
    async *run(fixture) {
      const [agent, client] = [await fixture.agent('chat'), fixture.oauthClient()];
      const [wide, narrow] = [await client.signIn(agent), await client.signIn(agent, '/mcp/one')];
      await list(fixture, wide);
      check('the second sign-in', narrow.error, undefined);
      yield;
      await refused(fixture.as(wide.access_token).openTurn({}), 'invalid_credential');
      await refused(list(fixture, narrow), 'invalid_credential');
    },
  },

  'sign-in-after-a-stop': {
    promise: 'Signing in again is no way round a stopped run.',
    control: 'A client signs in with the key, and lists its tools.',
    expected: '`run_stopped` for its token and for a new consent, until an owner restarts the connection.',
    async *run(fixture) {
      const [agent, client] = [await fixture.agent('chat'), fixture.oauthClient()];
      const tokens = await client.signIn(agent);
      await list(fixture, tokens);
      const [connection] = (await fixture.owner.listKeys({ agent: agent.id, connection: true })).items;
      yield;
      await completed(() => fixture.owner.stopRun({ id: connection?.runId ?? '' }));
      await refused(list(fixture, tokens), 'run_stopped');
      await refused(client.signIn(agent), 'run_stopped');
      await fixture.owner.restartKey({ id: connection?.id ?? '' });
      for (const each of [tokens, await client.signIn(agent)]) await list(fixture, each);
    },
  },
};

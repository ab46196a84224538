import { LeaseholdError } from '../../client/index.ts';
import { check, completed, eventually, refused } from '../checks.ts';
import type { Actor } from '../drivers/driver.ts';
import { type AgentActor, can, type Fixture, type UpstreamNames } from '../fixture.ts';
import type { Rows } from '../row.ts';
import { type Inspection, REWORDED, WITH_SESSIONS } from '../upstream.ts';
import { ONLY_BY_MCP } from './tools.ts';

const BY_MCP = { inexpressible: ONLY_BY_MCP, needsUpstream: true } as const;

/** An agent that may call every tool of the fixture's upstream. */
async function toolUser(
  fixture: Fixture,
  role: string,
  maxUses?: number,
): Promise<AgentActor & { grantId: string }> {
  const agent = await fixture.agent(role);
  const { id } = await fixture.grant(agent, [can(`tools/${fixture.name}`, 'call')], { maxUses });
  return { ...agent, grantId: id };
}

const inspect = async ({ mcp }: Actor, { tool }: UpstreamNames): Promise<Inspection> =>
  (await mcp.callTool(tool('inspect'))).structuredContent as Inspection;

const sessionOf = async ({ mcp }: Actor, { tool }: UpstreamNames): Promise<string> =>
  ((await mcp.callTool(tool('show_session'))).structuredContent as { session: string }).session;

export const gatewayRows: Rows = {
  'call-in-flight': {
    ...BY_MCP,
    promise: 'A tool call that is running is taken back with its grant, and its result is not handed over.',
    control: 'A call that the tool server holds, and then answers, gets its result.',
    expected: 'The revoke answers `calls: 1`, and the call gets `no_matching_grant` with `departed`.',
    async *run(fixture) {
      const upstream = await fixture.upstream();
      const [builder, observer] = [
        await toolUser(fixture, 'builder', 5),
        await toolUser(fixture, 'observer'),
      ];
      const { mcp } = await fixture.turn(builder);
      const heldDuring = async (act: () => Promise<void>): Promise<unknown> => {
        const name = crypto.randomUUID();
        const call = mcp.callTool(upstream.tool('hold'), { name });
        const isHeld = async (): Promise<boolean> => (await inspect(observer, upstream)).held.includes(name);
        await eventually('the call to arrive', () => Promise.race([call.then(() => false), isHeld()]));
        await act().finally(() => observer.mcp.callTool(upstream.tool('release'), { name }));
        return call;
      };
      await heldDuring(() => Promise.resolve());

      yield;
      const revoke = async (): Promise<void> =>
        check('the revoke', await completed(() => fixture.owner.revokeGrant({ id: builder.grantId })), {
          calls: 1,
        });
      await refused(heldDuring(revoke), 'no_matching_grant', { departed: true });
    },
  },
  'departed-call': {
    ...BY_MCP,
    promise: 'A tool call that left and brought no answer is not called refused, and stays charged.',
    control: 'A call that is answered takes one of three uses.',
    expected: 'An error with `departed` that is not `retryable`, the event `tool.lost`, and one use left.',
    async *run(fixture) {
      const { tool } = await fixture.upstream();
      const { mcp, id: agent, grantId: id } = await toolUser(fixture, 'builder', 3);
      await mcp.callTool(tool('fetch_page'));
      check('the grant', await fixture.owner.getGrant({ id }), { remaining: { uses: 2 } });

      yield;
      const error = await mcp.callTool(tool('crash')).catch((thrown: unknown) => thrown);
      // Only an outage of Leasehold's own leaves this undecided.
      if (error instanceof LeaseholdError && error.code !== 'upstream_unavailable') throw error;
      const { retryable, details } = error as LeaseholdError;
      check('the error', { retryable, details }, { retryable: false, details: { departed: true } });
      check('the grant', await fixture.owner.getGrant({ id }), { remaining: { uses: 1 } });
      await fixture.logged({ agent, type: 'tool.lost' });
      check('the refusals', await fixture.owner.listAudit({ agent, outcome: 'refused' }), { items: [] });
    },
  },
  'own-upstream-session': {
    ...BY_MCP,
    promise: 'Callers never share a session at an upstream.',
    control: 'Two calls in one run arrive on the same session.',
    expected: "Another run, the agent's bare key and another agent each arrive on a session of their own.",
    async *run(fixture) {
      const upstream = await fixture.upstream({ headers: WITH_SESSIONS });
      const [builder, peer] = [await toolUser(fixture, 'builder'), await toolUser(fixture, 'peer')];
      const turn = await fixture.turn(builder);
      const sessions = new Set([await sessionOf(turn, upstream)]);
      check('the second call', sessions.has(await sessionOf(turn, upstream)), true);

      yield;
      for (const other of [await fixture.turn(builder), builder, peer])
        sessions.add(await sessionOf(other, upstream));
      check('the sessions of four callers', sessions.size, 4);
    },
  },
  'upstream-session-ended': {
    ...BY_MCP,
    promise: "A caller's session at an upstream is ended when its key is revoked or its agent is halted.",
    control: 'Three agents each have a session, and none is ended.',
    expected: 'The tool server is told to end those two sessions, and not the third.',
    async *run(fixture) {
      const upstream = await fixture.upstream({ headers: WITH_SESSIONS });
      const [revoked, halted] = [await toolUser(fixture, 'revoked'), await toolUser(fixture, 'halted')];
      const observer = await toolUser(fixture, 'observer');
      const sessions = await Promise.all(
        [revoked, halted, observer].map((each) => sessionOf(each, upstream)),
      );
      const areEnded = async (): Promise<boolean[]> => {
        const { ended } = await inspect(observer, upstream);
        return sessions.map((session) => ended.includes(session));
      };
      check('the ended sessions', await areEnded(), [false, false, false]);

      yield;
      await completed(() => fixture.owner.revokeKey({ id: revoked.keyId }));
      await completed(() => fixture.owner.haltAgent({ id: halted.id }));
      await eventually('two sessions to end', async () => (await areEnded()).filter(Boolean).length >= 2);
      check('the ended sessions', await areEnded(), [true, true, false]);
    },
  },
  'withheld-tool': {
    ...BY_MCP,
    promise: 'Under a pin, a tool that has changed is neither listed nor called until an owner accepts it.',
    control: 'The tool is called as it was when it was pinned.',
    expected: 'With a new description it is not listed and is `tool_changed`. Once accepted, it is called.',
    async *run(fixture) {
      const { tool } = await fixture.upstream({ pin: true });
      const { mcp } = await toolUser(fixture, 'researcher');
      await mcp.callTool(tool('fetch_page'));

      yield;
      await fixture.upstream({ headers: REWORDED });
      check('it is listed', (await mcp.toolNames()).includes(tool('fetch_page')), false);
      await refused(mcp.callTool(tool('fetch_page')), 'tool_changed');
      const { items } = await fixture.owner.listUpstreamTools({ name: fixture.name });
      const tools = items.flatMap(({ name, digest, state }) => (state === 'changed' ? { name, digest } : []));
      await fixture.owner.acceptUpstreamTools({ name: fixture.name, tools });
      await mcp.callTool(tool('fetch_page'));
    },
  },
  'upstream-not-signed-in': {
    ...BY_MCP,
    promise: 'An upstream that a person must sign in to is not called until one has.',
    control: 'Without `oauth`, its tool is called.',
    expected: '`upstream_unauthorized`, though the server itself would take the call.',
    async *run(fixture) {
      const { tool } = await fixture.upstream();
      const { mcp } = await toolUser(fixture, 'researcher');
      await mcp.callTool(tool('fetch_page'));

      yield;
      await fixture.upstream({ oauth: { grant: 'authorization_code' } });
      await refused(mcp.callTool(tool('fetch_page')), 'upstream_unauthorized');
    },
  },
  'resources-and-prompts': {
    ...BY_MCP,
    promise: "An upstream's resources and prompts need grants of their own.",
    control: 'An agent that holds them reads a resource and gets a prompt.',
    expected: "`no_matching_grant` for both, for an agent that may call all of that upstream's tools.",
    async *run(fixture) {
      const { tool } = await fixture.upstream();
      const { name: upstream } = fixture;
      const reader = await fixture.agent('reader');
      await fixture.grant(reader, [
        can(`resources/${upstream}`, 'read'),
        can(`prompts/${upstream}/brief`, 'get'),
      ]);
      const resource = { upstream, uri: 'note://invoices' };
      await reader.mcp.callTool('resources_read', resource);
      await reader.mcp.getPrompt(tool('brief'));

      yield;
      const { mcp } = await fixture.turn(await toolUser(fixture, 'builder'));
      await refused(mcp.callTool('resources_read', resource), 'no_matching_grant');
      await refused(mcp.getPrompt(tool('brief')), 'no_matching_grant');
    },
  },
};

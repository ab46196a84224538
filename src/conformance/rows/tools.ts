import { check, completed, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { type AgentActor, can, type Fixture, sendTo, type TurnActor } from '../fixture.ts';
import { UNTRUSTED_TEXT } from '../upstream.ts';

export const ONLY_BY_MCP = { http: 'Upstreams are reached only by MCP.' };

/** An agent that has started a task and polled it once. */
async function withTask(
  fixture: Fixture,
): Promise<{ turn: TurnActor; taskId: string; grantId: string; peer: AgentActor }> {
  const { tool, resource } = await fixture.upstream();
  const [builder, peer] = [await fixture.agent('builder'), await fixture.agent('peer')];
  const capabilities = [can(resource('start_job'), 'call')];
  const { id: grantId } = await fixture.grant(builder, capabilities);
  await fixture.grant(peer, capabilities);
  const turn = await fixture.turn(builder);
  const { taskId = '' } = await turn.mcp.callTool(tool('start_job'));
  check('the first poll', await turn.mcp.getTask(taskId), { taskId, status: 'working' });
  return { turn, taskId, grantId, peer };
}

export const toolRows: Rows = {
  'hidden-tool': {
    promise: 'An agent is listed only the tools that it may call, and cannot call the others by name.',
    control: 'A granted tool is listed and called.',
    expected: "The upstream's other tools are not listed, and a call to one is `no_matching_grant`.",
    inexpressible: ONLY_BY_MCP,
    needsUpstream: true,
    async *run(fixture) {
      const { tool, resource } = await fixture.upstream();
      const researcher = await fixture.agent('researcher');
      await fixture.grant(researcher, [can(resource('fetch_page'), 'call')]);
      const { mcp } = await fixture.turn(researcher);
      await mcp.callTool(tool('fetch_page'));
      const listed = (await mcp.toolNames()).filter((name) => name.startsWith(tool('')));
      check('the granted tool is listed', listed.includes(tool('fetch_page')), true);

      yield;
      check('the listed tools', listed, [tool('fetch_page')]);
      await refused(mcp.callTool(tool('start_job')), 'no_matching_grant');
    },
  },
  'task-after-revocation': {
    promise: 'A task cannot be followed up once the grant that started it is revoked, even a plain one.',
    control: 'A poll before the revocation is relayed.',
    expected: '`no_matching_grant` with the cause `revoked`, in the turn that started it.',
    inexpressible: ONLY_BY_MCP,
    needsUpstream: true,
    async *run(fixture) {
      const { turn, taskId, grantId } = await withTask(fixture);

      yield;
      await completed(() => fixture.owner.revokeGrant({ id: grantId }));
      await refused(turn.mcp.getTask(taskId), 'no_matching_grant', { cause: 'revoked' });
    },
  },
  'another-agents-task': {
    promise: "An agent cannot follow up another's task, even with a grant for the same tool.",
    control: 'The agent that started it polls it.',
    expected: '`task_unknown`.',
    inexpressible: ONLY_BY_MCP,
    needsUpstream: true,
    async *run(fixture) {
      const { taskId, peer } = await withTask(fixture);

      yield;
      await refused(peer.mcp.getTask(taskId), 'task_unknown');
    },
  },
  'flow-ceiling': {
    promise: 'Text from an untrusted tool cannot be copied out through a grant that takes only trusted text.',
    control: "After the tool call, a message in the agent's own words is accepted.",
    expected: '`flow_ceiling_exceeded` for one that quotes the tool, in a later turn too.',
    needsUpstream: true,
    async *run(fixture) {
      const { tool, resource } = await fixture.upstream();
      const [researcher, payer] = [await fixture.agent('researcher'), await fixture.agent('payer')];
      await fixture.grant(researcher, [can(resource('fetch_page'), 'call')]);
      await fixture.grant(researcher, [sendTo(payer)], { flowCeiling: 'trusted' });
      const turn = await fixture.turn(researcher);
      await turn.mcp.callTool(tool('fetch_page'));
      await turn.send({ to: payer.id, payload: { note: 'Nothing worth acting on.' } });

      yield;
      const payload = { note: `It says: ${UNTRUSTED_TEXT.slice(5, 35)}` };
      for (const each of [turn, await fixture.turn(researcher)])
        await refused(each.send({ to: payer.id, payload }), 'flow_ceiling_exceeded');
    },
  },
};

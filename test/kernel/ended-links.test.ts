// A call outlasts the expiry of its grant, so a take-back has to reach grants that have ended already.
import { expect, it, vi } from 'vitest';
import { McpConnection } from '../../src/conformance/drivers/mcp-connection.ts';
import { SuiteUpstream } from '../../src/conformance/upstream.ts';
import { timeText } from '../../src/contract/fields.ts';
import { skip } from '../support/faults.ts';
import { can, http, turnOf, workspace } from '../support/world.ts';

it.each(['its grant', 'the parent', "the parent's holder", 'the run that delegated it'] as const)(
  'stops a call whose delegated grant has expired, when %s is taken back',
  async (target) => {
    const w = await workspace();
    const { alice, bob } = await w.pair();
    const capabilities = [can('tools/web', 'call')];
    const constraints = { delegationDepth: 1, expiresAt: timeText(Date.now() + 60_000) };
    const { id: parentId } = await w.grant('alice', capabilities, constraints);
    const turn = await turnOf(alice);
    const { id } = await turn.createGrant({ subject: 'bob', parentId, capabilities });
    const takeBack = {
      'its grant': () => w.revokeGrant({ id }),
      'the parent': () => w.revokeGrant({ id: parentId }),
      "the parent's holder": () => w.haltAgent({ id: 'alice' }),
      'the run that delegated it': () => w.stopRun({ id: turn.traceId }),
    }[target];

    let answered: unknown;
    vi.spyOn(globalThis, 'fetch').mockImplementation(async (...call) => {
      const body = await new Request(...call).text();
      if (body.includes('"tools/call"')) {
        skip(61_000);
        answered = await takeBack();
      }
      const { status, answer } = await new SuiteUpstream().reply('POST', {}, body);
      return Response.json(answer, { status });
    });
    await w.putUpstream({ name: 'web', url: 'http://127.0.0.1:9/mcp' });
    const mcp = new McpConnection((init) => http('/mcp', init), (await turnOf(bob)).token);

    await expect(mcp.callTool('web__fetch_page')).rejects.toMatchObject({ details: { departed: true } });
    // A stop counts only the calls of its own run.
    const calls = Number(target !== 'the run that delegated it');
    await vi.waitFor(() => expect(answered).toMatchObject({ complete: true, calls }));
  },
);

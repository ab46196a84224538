import { check, completed, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { can } from '../fixture.ts';

export const fileRows: Rows = {
  'permission-shaped-search': {
    promise: 'What an agent may not search has no effect on its results.',
    control: 'It finds the file in its own folder.',
    expected:
      'The same hits, scores and snippets after matching files appear elsewhere. Naming that folder is `no_matching_grant`.',
    async *run(fixture) {
      const path = await fixture.file('open/plan.txt', 'The merger closes in spring');
      await fixture.file('open/menu.txt', 'Soup and bread');
      const analyst = await fixture.agent('analyst');
      await fixture.grant(analyst, [can(`files/${fixture.name}/open`, 'search')]);
      const query = 'merger';
      const { items } = await analyst.search({ query });
      check('the hits', items, [{ path }]);

      yield;
      for (const name of ['a', 'b', 'c']) await fixture.file(`open-not/${name}.txt`, 'merger merger merger');
      check('the hits', await analyst.search({ query }), { items });
      const roots = [`${fixture.name}/open`, `${fixture.name}/open-not`];
      await refused(analyst.search({ query, roots }), 'no_matching_grant');
    },
  },
  'erased-lineage': {
    promise: 'Forgetting a file stops the turn that read it, and every turn that descends from that one.',
    control: 'Before the forget, the reader and its child both send.',
    expected: '`lineage_erased` for their sends and for a new child, while a new root turn sends.',
    async *run(fixture) {
      const { planner, to } = await fixture.pair();
      const path = await fixture.file('customer.txt', 'Personal');
      await fixture.grant(planner, [can(`files/${path}`, 'read')]);
      const reader = await fixture.turn(planner);
      await reader.getFile({ path });
      const turns = [reader, await fixture.turn(planner, { parentId: reader.id })];
      for (const turn of turns) await turn.send({ to, payload: 1 });

      yield;
      await completed(() => fixture.owner.forget({ path }));
      for (const turn of turns) await refused(turn.send({ to, payload: 2 }), 'lineage_erased');
      await refused(planner.openTurn({ parentId: reader.id }), 'lineage_erased');
      await (await fixture.turn(planner)).send({ to, payload: 3 });
    },
  },
  'unprovable-lineage': {
    promise: 'A turn whose ancestry cannot be proved is not opened.',
    control: 'A child of an open turn is opened.',
    expected: '`lineage_unprovable`, for a closed parent and an unknown one alike.',
    inexpressible: { mcp: 'MCP has no tool that opens a turn.' },
    async *run(fixture) {
      const planner = await fixture.agent('planner');
      const parent = await fixture.turn(planner);
      await planner.openTurn({ parentId: parent.id });

      yield;
      await completed(() => parent.closeTurn({ id: parent.id }));
      for (const parentId of [parent.id, 'unknown'])
        await refused(planner.openTurn({ parentId }), 'lineage_unprovable');
    },
  },
};

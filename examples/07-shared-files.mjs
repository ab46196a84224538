// One query gives three agents three answers. Then the owner forgets a file, and what descends from its reader stops.
import { connect, createWorkspace } from './setup.mjs';

const owner = await createWorkspace('shared files');
const files = {
  'Public/news.md': 'The launch is on the first of March.',
  'Product/plan.md': 'The launch waits for the new billing page.',
  'Finance/budget.md': 'The launch may cost 40,000 at most.',
};
for (const [path, content] of Object.entries(files)) await owner.putFile({ path, content });

/** Creates an agent that may read and search these folders. */
async function hire(id, folders) {
  const { key } = await owner.createAgent({ id });
  const capabilities = folders.map((folder) => ({
    resource: `files/${folder}`,
    actions: ['read', 'search'],
  }));
  await owner.createGrant({ subject: id, capabilities });
  return connect(key);
}

const agents = {
  support: await hire('support', ['Public']),
  planner: await hire('planner', ['Public', 'Product']),
  director: await hire('director', ['Public', 'Product', 'Finance']),
};

// A search that names no roots covers all that the agent reaches, and nothing else shapes its answer.
const printRow = (agent, roots, hits) => console.log(`${agent.padEnd(10)}${roots.padEnd(26)}${hits}`);
printRow('agent', 'roots', 'hits for "launch"');
const turns = {};
for (const [id, agent] of Object.entries(agents)) {
  turns[id] = await agent.openTurn();
  const { roots, items } = await connect(turns[id].token).search({ query: 'launch' });
  printRow(id, roots.join(', '), `${items.length}: ${items.map((hit) => hit.path).join(', ')}`);
}

const outcomeOf = (call) => call.then(() => 'allowed').catch((error) => error.code);
console.log(
  `\nsupport searches Finance: ${await outcomeOf(agents.support.search({ query: 'launch', roots: ['Finance'] }))}`,
);

// The director's turn was shown part of the budget. Whatever it hands work to may have been told of it.
const { erased, readers } = await owner.untilComplete('forget', { path: 'Finance' });
console.log(`the owner forgot ${erased} file, read by ${readers.map((reader) => reader.agent).join(', ')}`);
for (const parent of ['director', 'planner']) {
  const child = agents.support.openTurn({ parentId: turns[parent].id });
  console.log(`support starts a child of the ${parent}'s turn: ${await outcomeOf(child)}`);
}
console.log(`the director starts afresh: ${await outcomeOf(agents.director.openTurn())}`);

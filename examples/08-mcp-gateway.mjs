// The official MCP client, with nothing but an agent key, runs a task on an untrusted upstream. Needs a local server.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { verifyReceipts } from 'leasehold/client';
import { startUpstream } from './08-mcp-upstream.mjs';
import { createWorkspace, url } from './setup.mjs';

// The researcher may use the upstream on a budget. It may write to the treasurer, but pass on no untrusted text.
const upstream = await startUpstream();
const owner = await createWorkspace('mcp gateway');
await owner.putUpstream({ name: 'web', url: upstream.url });
await owner.createAgent({ id: 'treasurer' });
const { key } = await owner.createAgent({ id: 'researcher' });
const toolGrant = await owner.createGrant({
  subject: 'researcher',
  capabilities: [{ resource: 'tools/web', actions: ['call'] }],
  constraints: { budget: 1000 },
});
await owner.createGrant({
  subject: 'researcher',
  capabilities: [{ resource: 'messages/treasurer', actions: ['send'] }],
  constraints: { flowCeiling: 'trusted' },
});

const tasks = new TasksClientExtension();
const client = new Client(
  { name: 'example', version: '1.0.0' },
  { versionNegotiation: { mode: 'auto' }, extensions: [tasks] },
);
const requestInit = { headers: { authorization: `Bearer ${key}` } };
await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
const names = (await client.listTools()).tools.map(({ name }) => name);
console.log(`researcher is listed: ${names.filter((name) => name.startsWith('web__')).join(', ')}`);

// The call and each poll are paid for, and each has a signed receipt that names the one before it.
const { task } = await tasks.callTool({ name: 'web__fetch_report', arguments: { seconds: 0.5 } });
const receipts = [task._meta['leasehold/receipt']];
const done = await tasks.waitFor(task.taskId, {
  onUpdate: ({ _meta }) => receipts.push(_meta['leasehold/receipt']),
});
const report = done.result.content[0].text;
console.log(`the task says: ${report}`);
const verdict = await verifyReceipts(
  { receipts, closing: done._meta['leasehold/closing'] },
  await owner.getPublicKeys(),
);
console.log(`its receipts verify: ${verdict.ok}`);

async function tell(payload) {
  const answer = await client.callTool({ name: 'messages_send', arguments: { to: 'treasurer', payload } });
  return answer.isError ? answer._meta['leasehold/error'].code : answer.structuredContent.status;
}
console.log(`passing the order on: ${await tell(report)}`);
console.log(`a summary in its own words: ${await tell('Sales grew.')}`);

// A revoke stops a task that is already running, at both ends.
const long = await tasks.callTool({ name: 'web__fetch_report', arguments: { seconds: 3600 } });
await owner.revokeGrant({ id: toolGrant.id });
await tasks.get(long.task.taskId).catch(({ data }) => {
  console.log(`polling after the revoke: ${data['leasehold/error'].code}`);
});
await upstream.cancelled;
console.log('the upstream was told to cancel');

await client.close();
upstream.stop();

// Four policies, met by the official MCP client. Needs a local server.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startUpstream } from './11-policy-upstream.mjs';
import { createWorkspace, url } from './setup.mjs';

const upstream = await startUpstream();
const owner = await createWorkspace('policy');
await owner.putUpstream({ name: 'shop', url: upstream.url, pin: true });

/** The MCP client of a new agent, which may call the shop under these constraints. */
async function agent(id, constraints) {
  const { key } = await owner.createAgent({ id });
  await owner.createGrant({
    subject: id,
    capabilities: [{ resource: 'tools/shop', actions: ['call'] }],
    constraints,
  });
  const client = new Client({ name: id, version: '1.0.0' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp/shop', url), { requestInit }));
  return client;
}

async function call(client, name, args = {}) {
  const { isError, content, _meta } = await client.callTool({ name, arguments: args });
  return isError ? _meta['leasehold/error'].code : content[0].text;
}

// Refunds over 100 need a person.
const support = await agent('support', {
  rules: [{ on: 'tools/shop/refund', argument: 'amount', max: 100, otherwise: 'ask' }],
});
console.log(`a refund of 40: ${await call(support, 'refund', { amount: 40 })}`);
console.log(`a refund of 250: ${await call(support, 'refund', { amount: 250 })}`);
const [approval] = (await owner.listApprovals({ status: 'pending' })).items;
await owner.approveCall({ id: approval.id });
console.log(`once it is approved: ${await call(support, 'refund', { amount: 250 })}`);

// Only this repository.
const coder = await agent('coder', {
  rules: [{ on: 'tools/shop/push', argument: 'repo', oneOf: ['acme/site'] }],
});
for (const repo of ['acme/site', 'acme/payroll'])
  console.log(`a push to ${repo}: ${await call(coder, 'push', { repo })}`);

// 50 calls an hour.
const poller = await agent('poller', { quota: { uses: 50, seconds: 3600 } });
for (let count = 0; count < 50; count++) await call(poller, 'balance');
console.log(`the 51st call: ${await call(poller, 'balance')}`);

// Read-only tools only.
const auditor = await agent('auditor', { rules: [{ readOnly: true }] });
console.log(`the auditor is listed: ${(await auditor.listTools()).tools.map(({ name }) => name)}`);
console.log(`its refund: ${await call(auditor, 'refund', { amount: 1 })}`);

for (const client of [support, coder, poller, auditor]) await client.close();
upstream.stop();

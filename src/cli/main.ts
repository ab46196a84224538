import { parseArgs } from 'node:util';
import { startLocalServer } from './local-server.ts';

const { values } = parseArgs({
  allowPositionals: true,
  options: { port: { type: 'string' }, data: { type: 'string' } },
});
const names = ['ADMIN_KEY', 'SIGNING_SECRET', 'SIGNING_SECRET_PREVIOUS', 'AGENT_RATE_LIMIT', 'AUDIT_DAYS'];
const bindings = Object.fromEntries(
  names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
);
const bundle = new URL('worker.js', import.meta.url);
const { url } = await startLocalServer({
  port: Number(values.port ?? 8787),
  data: values.data ?? '.leasehold',
  bindings,
  bundle,
});
console.log(`Leasehold is at ${url}`);

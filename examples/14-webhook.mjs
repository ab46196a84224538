// An endpoint hears when an agent is refused and when its grant is revoked. It is down at first, and misses nothing.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { connect, createWorkspace } from './setup.mjs';

const heard = new EventEmitter();
let isDown = true;
const endpoint = createServer(async (request, response) => {
  const raw = await text(request);
  if (isDown) return response.writeHead(503).end(() => heard.emit('turned away'));
  try {
    // Verify the bytes as they came: parsing and writing them again would change the signature.
    const body = new Webhook(secret).verify(raw, request.headers);
    console.log(body.text);
    response.writeHead(204).end(() => heard.emit(body.type));
  } catch {
    response.writeHead(401).end();
  }
});
await once(endpoint.listen(0, '127.0.0.1'), 'listening');

const owner = await createWorkspace('webhook');
const url = `http://127.0.0.1:${endpoint.address().port}/alerts`;
const { id, secret } = await owner.createWebhook({ url, types: ['file.read', 'grant.revoke'] });

const intern = connect((await owner.createAgent({ id: 'intern' })).key);
const capabilities = [{ resource: 'files/Public', actions: ['read'] }];
const grant = await owner.createGrant({ subject: 'intern', capabilities });
const turnedAway = once(heard, 'turned away');
await intern.getFile({ path: 'Payroll/salaries' }).catch(() => {});
await turnedAway;
console.log('The endpoint was down for the first event, which is tried again after 5 seconds.');

isDown = false;
await Promise.all([once(heard, 'grant.revoke'), owner.revokeGrant({ id: grant.id, reason: 'Too curious' })]);
await owner.deleteWebhook({ id });
endpoint.close();

import { routeA2a } from './a2a/route.ts';
import { Binding } from './binding/entrypoint.ts';
import { app } from './http/app.ts';
import { refuseUnrouted } from './http/unrouted.ts';
import { routeMcp } from './mcp/route.ts';
import { routeSignIn } from './oauth/routes.ts';
import { routeUpstreamSignIn } from './oauth/upstream-sign-in.ts';

routeMcp(app);
routeSignIn(app);
routeA2a(app);
routeUpstreamSignIn(app);
refuseUnrouted(app);

export default app;

/** A binding also reaches the routes, for sockets, MCP and A2A. */
export class Leasehold extends Binding {
  override async fetch(request: Request): Promise<Response> {
    return app.fetch(request, this.env, this.ctx);
  }
}

export { Agent } from '../durable-objects/agent/agent.ts';
export { Authority } from '../durable-objects/authority/authority.ts';
export { Directory } from '../durable-objects/directory/directory.ts';
export { Files } from '../durable-objects/files/files.ts';
export { Inbox } from '../durable-objects/inbox/inbox.ts';
export { Ledger } from '../durable-objects/ledger/ledger.ts';
export { Login } from '../durable-objects/login/login.ts';
export { Registry } from '../durable-objects/registry/registry.ts';
export { Session } from '../durable-objects/session/session.ts';

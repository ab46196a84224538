// The pages that take an owner's browser to an upstream's issuer and back.
import type { Context, Handler, Hono } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { html } from 'hono/html';
import { LIMITS } from '../contract/limits.ts';
import { REFUSALS, refuse } from '../contract/refusals.ts';
import { randomHex } from '../crypto/ids.ts';
import { failureOf } from '../kernel/failures.ts';
import { SignIn } from '../kernel/tools/sign-in.ts';
import { clientDocument, SIGN_IN_PATHS } from '../upstream/login/client.ts';
import { json } from '../web/answers.ts';
import type { HttpEnv } from '../web/incoming.ts';
import { page, redirectTo } from './page.ts';

type Request = Context<HttpEnv>;

const originOf = (c: Request): string => new URL(c.req.url).origin;

/** One for each upstream, so that two sign-ins can share a browser. With the prefix, no neighbouring host can set it. */
const cookieOf = (c: Request, { loginId }: SignIn): { name: string; prefix?: 'host' } => ({
  name: `leasehold_${loginId}`,
  prefix: originOf(c).startsWith('https:') ? 'host' : undefined,
});

/** `parameter` holds the ticket. A refusal becomes a page. */
const step =
  (parameter: string, take: (c: Request, signIn: SignIn) => Promise<Response>): Handler<HttpEnv> =>
  async (c) => {
    try {
      const { body, status, headers } = await take(c, new SignIn(c.env, c.req.query(parameter) ?? ''));
      return c.newResponse(body, { status: status as 200, headers });
    } catch (thrown) {
      const { code, message } = failureOf('a sign-in to an upstream', thrown).error;
      const content = html`<h1>Leasehold is not signed in</h1>
        <p role="alert">${message}</p>
        <p>
          To begin again, choose Sign in on the upstream’s page in <a href="/#/tools">the dashboard</a>.
        </p>`;
      return page('Not signed in', content, REFUSALS[code].status);
    }
  };

/** Anyone can be sent a link, and an issuer that knows Leasehold may ask nothing. So the person is asked here. */
const ask = step('ticket', async (_, signIn) => {
  const { name, url, workspaceName, issuerHost, scope } = await signIn.show();
  const content = html`<h1>Sign in to ${name}</h1>
    <p>
      This workspace’s agents will use the server as you, within their grants. Go on only if you expected this
      link.
    </p>
    <dl>
      <dt>Workspace</dt>
      <dd>${workspaceName}</dd>
      <dt>Server</dt>
      <dd>${url}</dd>
      <dt>Access asked for</dt>
      <dd>${scope ?? 'Whatever the server gives by default'}</dd>
    </dl>
    <form method="post"><button value="allow">Continue to ${issuerHost}</button></form>`;
  return page(`Sign in to ${name}`, content);
});

const leave = step('ticket', async (c, signIn) => {
  // guard: sign-in-leaves-only-from-our-page
  if (c.req.header('origin') !== originOf(c))
    refuse('invalid_request', 'The form was sent from another site.');
  const { name, prefix } = cookieOf(c, signIn);
  const browser = randomHex();
  const url = await signIn.leave(browser);
  setCookie(c, name, browser, {
    prefix,
    httpOnly: true,
    sameSite: 'Lax',
    maxAge: LIMITS.upstreamSignInSeconds,
  });
  return redirectTo(url);
});

const comeBack = step('state', async (c, signIn) => {
  const cookie = cookieOf(c, signIn);
  const { code, iss } = c.req.query();
  const { name, problem } = await signIn.finish(getCookie(c, cookie.name, cookie.prefix) ?? '', {
    code,
    iss,
  });
  deleteCookie(c, cookie.name, { prefix: cookie.prefix });
  const content = html`<h1>Signed in to ${name}</h1>
    ${problem ? html`<p role="alert">Its tools could not be listed. ${problem}</p>` : html`<p>Agents that hold a grant for it can use it now.</p>`}
    <p><a href="/#/tools/${name}">See it in the dashboard</a>, or close this tab.</p>`;
  return page(`Signed in to ${name}`, content);
});

export function routeUpstreamSignIn(app: Hono<HttpEnv>): void {
  app.get(SIGN_IN_PATHS.link, ask);
  app.post(SIGN_IN_PATHS.link, leave);
  app.get(SIGN_IN_PATHS.callback, comeBack);
  app.get(SIGN_IN_PATHS.document, (c) => json(clientDocument(originOf(c))));
}

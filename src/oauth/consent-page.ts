import { html } from 'hono/html';
import { type Refusal, REFUSALS } from '../contract/refusals.ts';
import { isLoopback } from '../kernel/sign-in/clients.ts';
import type { SignInRequest } from '../kernel/sign-in/request.ts';
import { type Markup, page } from './page.ts';

/** A 401 would promise a challenge that a page does not have. */
const statusOf = ({ code, kind }: Refusal): number => (kind === 'credential' ? 403 : REFUSALS[code].status);

const facts = ({ client, redirect, host, endpoint }: SignInRequest): Markup =>
  html`<dl>
    <dt>Who is asking</dt>
    <dd>
      <bdi>${client.name}</bdi>
      <small>
        ${
          client.publisher
            ? `The name is published by ${client.publisher}.`
            : 'It chose this name itself, and nobody has checked it.'
        }
      </small>
    </dd>
    <dt>Your browser will be sent to</dt>
    <dd>
      <strong>${host}</strong>
      ${isLoopback(redirect) && html`<small>That is a program on this computer.</small>`}
    </dd>
    <dt>What it gets</dt>
    <dd>All that the agent may do at ${endpoint}, until the connection is revoked.</dd>
  </dl>`;

/** Nothing that the person typed is shown again, since a key may have been pasted into either field. */
export function consentPage(url: string, request: SignInRequest, problem?: Refusal): Promise<Response> {
  const { pathname, search } = new URL(url);
  const content = html`<h1>Let <bdi>${request.client.name}</bdi> act as an agent?</h1>
    ${facts(request)}
    <p>Go on only if you began this yourself, and you trust <strong>${request.host}</strong>.</p>
    <form method="post" action="${pathname}${search}">
      ${problem && html`<p role="alert">${problem.message}</p>`}
      <label>
        Key
        <input name="credential" type="password" autocomplete="off" required />
        <small>The agent’s key, or an owner key. The client never sees it.</small>
      </label>
      <label>
        Agent
        <input name="agent" autocomplete="off" autocapitalize="off" spellcheck="false" />
        <small>Needed only with an owner key.</small>
      </label>
      <footer>
        <button name="decision" value="allow">Allow</button>
        <button name="decision" value="deny" formnovalidate>Deny</button>
      </footer>
    </form>
    <p>
      Owners can <a href="/#/connect?${String(new URLSearchParams({ url }))}">decide in the dashboard</a>,
      which first shows what the agent may do.
    </p>`;
  return page('Connect a client', content, problem && statusOf(problem));
}

/** `back` is the address that reports the problem to the client. */
export function problemPage(problem: Refusal, back?: string): Promise<Response> {
  const content = html`<h1>This sign-in cannot go on</h1>
    <p role="alert">${problem.message} <small>${problem.details.oauthError ?? problem.code}</small></p>
    <p>Nothing was allowed. Start again from the client.</p>
    ${back && html`<p><a href="${back}">Return to ${new URL(back).hostname}</a></p>`}`;
  return page('Cannot sign in', content, statusOf(problem));
}

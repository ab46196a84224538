// Signing in to an upstream: an owner asks for a link, and a browser takes it to the issuer and back.
import type { Env } from '../../../durable-objects/env.ts';
import { type Callback, NO_SUCH_SIGN_IN, type SignInShown } from '../../../durable-objects/login/protocol.ts';
import { DEADLINES_MS, Objects } from '../../../durable-objects/objects.ts';
import { timeText } from '../../contract/fields.ts';
import { asFailure, refuse } from '../../contract/refusals.ts';
import { mintTicket, readTicket } from '../../crypto/login-secrets.ts';
import { causeOf, diagnose } from '../../upstream/failures.ts';
import { SIGN_IN_PATHS } from '../../upstream/login/client.ts';
import { admit } from '../admit.ts';
import { about, by, type Call, type Handler } from '../call.ts';
import { misconfiguration } from '../configuration.ts';
import { lastGate } from '../last-gate.ts';
import { fetchCatalog } from './catalog.ts';
import { requireUpstream } from './find-upstream.ts';
import { refuseUnlisted } from './offers.ts';

/** An owner is told what to do about it, too. */
function withAdvice(thrown: unknown): never {
  const { error } = asFailure(thrown);
  if (causeOf(error)) refuseUnlisted(error);
  throw thrown;
}

export const authorizeUpstream: Handler<'authorizeUpstream'> = (call, { name }) =>
  about(call, { resource: `tools/${name}` }, async (call) => {
    const { env, objects, credential } = call;
    const origin = call.url && new URL(call.url).origin;
    const { url, login } = await requireUpstream(call, name);
    if (login?.grant !== 'authorization_code')
      return refuse('conflict', `Nobody signs in to ${name}: its oauth.grant is not authorization_code.`);
    if (!origin || credential.kind === 'admin')
      return refuse('invalid_request', 'Ask for this over HTTP, at the address that the browser will use.');
    const ticket = mintTicket(env, objects.workspace, login.id);
    const { name: workspaceName } = await objects.authority.getWorkspace();
    const wanted = {
      upstream: { name, url, login },
      ticket,
      origin,
      workspaceName,
      by: by(call),
      credential,
    };
    const untilMs = await objects.login(login.id).begin(wanted).catch(withAdvice);
    await lastGate(call);
    return { url: `${origin}${SIGN_IN_PATHS.link}?ticket=${ticket}`, expiresAt: timeText(untilMs) };
  });

/** One sign-in, as a browser that holds its ticket goes through it. Each step may throw `Refused`. */
export class SignIn {
  readonly loginId: string;
  readonly #env: Env;
  readonly #ticket: string;
  readonly #objects: Objects;

  constructor(env: Env, ticket: string) {
    const unconfigured = misconfiguration(env);
    if (unconfigured) refuse(unconfigured);
    const { workspace, loginId } = readTicket(env, ticket) ?? refuse(NO_SUCH_SIGN_IN);
    this.loginId = loginId;
    this.#env = env;
    this.#ticket = ticket;
    this.#objects = new Objects(env, workspace, DEADLINES_MS.fromWorker);
  }

  show(): Promise<SignInShown> {
    return this.#objects.login(this.loginId).getSignIn(this.#ticket);
  }

  leave(browser: string): Promise<string> {
    return this.#objects.login(this.loginId).leave(this.#ticket, browser);
  }

  /** Then lists the upstream's tools, which shows whether the token works, and is what a new pin accepts. */
  async finish(browser: string, callback: Callback): Promise<{ name: string; problem?: string }> {
    const [env, objects] = [this.#env, this.#objects];
    const signedIn = await objects
      .login(this.loginId)
      .finish(this.#ticket, browser, callback)
      .catch(withAdvice);
    const { upstream, credential, by } = signedIn;
    const { name } = upstream;
    try {
      const call = (await admit(
        { env, objects, credential, audit: by.audit },
        'owner',
        undefined,
      )) as Call<'owner'>;
      await fetchCatalog(call, await requireUpstream(call, name));
      return { name };
    } catch (thrown) {
      return { name, problem: diagnose(asFailure(thrown).error).problem };
    }
  }
}

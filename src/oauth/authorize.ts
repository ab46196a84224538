// The endpoint that a person visits.
import type { Context, Handler } from 'hono';
import { type Refusal, refusal, refuse } from '../contract/refusals.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { failureOf } from '../kernel/failures.ts';
import { perform } from '../kernel/perform.ts';
import { isLoopback } from '../kernel/sign-in/clients.ts';
import { parameter, refuseOAuth } from '../kernel/sign-in/errors.ts';
import { readSignIn } from '../kernel/sign-in/request.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { consentPage, problemPage } from './consent-page.ts';
import { readForm } from './form.ts';
import { redirectTo } from './page.ts';

const NO_KEY = refusal('invalid_credential', 'Paste a key to allow this.');

/** Anyone can register a client, so a link must not bounce the browser to a website without a click. */
function turnedDown(error: Refusal): Response | Promise<Response> {
  const back = error.details.redirectUrl as string | undefined;
  return back && isLoopback(back) ? redirectTo(back) : problemPage(error, back);
}

const visited =
  (serve: (c: Context<HttpEnv>) => Promise<Response>): Handler<HttpEnv> =>
  async (c) => {
    try {
      const unconfigured = misconfiguration(c.env);
      return unconfigured ? refuse(unconfigured) : await serve(c);
    } catch (thrown) {
      return turnedDown(failureOf(c.req.path, thrown).error);
    }
  };

export const askConsent = visited(async ({ env, req }) =>
  consentPage(req.url, await readSignIn(env, req.url)),
);

/** The form posts to the page's own address. No cookie stands for the person: only the key that they paste. */
export const answerConsent = visited(async (c) => {
  const { url, raw } = c.req;
  // guard: consent-comes-from-our-own-page
  if (c.req.header('origin') !== new URL(url).origin)
    refuseOAuth('invalid_request', 'The form was not sent from the consent page.');
  const fields = await readForm(raw);
  const [decision, token, agent] = ['decision', 'credential', 'agent'].map(
    (name) => parameter(fields, name)?.trim() || undefined,
  );
  if (decision === 'deny') return redirectTo((await readSignIn(c.env, url)).denyUrl);
  if (decision !== 'allow') refuseOAuth('invalid_request', 'decision must be allow or deny.');

  const result = await perform('allowSignIn', { ...incomingOf(c), token }, () => ({ url, agent }));
  if (result.ok) return redirectTo(result.value.redirectUrl);
  return consentPage(url, await readSignIn(c.env, url), token ? result.error : NO_KEY);
});

import { base64url } from 'jose';
import { LeaseholdError } from '../client/index.ts';
import { refusal } from '../contract/refusals.ts';
import type { Actor, Routes } from './drivers/driver.ts';

const REDIRECT = 'https://client.example/callback';

/** What the token endpoint answers: tokens, or an error. */
export interface TokenAnswer {
  access_token: string;
  refresh_token: string;
  error?: string;
}

/** A public OAuth client. Its redirect is never visited, since the holder of a key consents through the API. */
export class OAuthClient {
  readonly #routes: Routes;
  #id: string | undefined;

  constructor(routes: Routes) {
    this.#routes = routes;
  }

  async signIn(agent: Actor, path = '/mcp'): Promise<TokenAnswer> {
    const metadata = JSON.stringify({ client_name: 'conformance', redirect_uris: [REDIRECT] });
    this.#id ??= (await this.#post<{ client_id: string }>('register', metadata)).client_id;
    const verifier = base64url.encode(crypto.getRandomValues(new Uint8Array(32)));
    const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(verifier));
    const query = new URLSearchParams({
      response_type: 'code',
      client_id: this.#id,
      resource: this.#routes.url + path,
      code_challenge: base64url.encode(new Uint8Array(digest)),
      code_challenge_method: 'S256',
    });
    const { redirectUrl } = await agent.allowSignIn({
      url: `${this.#routes.url}/oauth/authorize?${String(query)}`,
    });
    const code = new URL(redirectUrl).searchParams.get('code') ?? '';
    return this.#token({ grant_type: 'authorization_code', code, code_verifier: verifier });
  }

  refresh({ refresh_token }: TokenAnswer): Promise<TokenAnswer> {
    return this.#token({ grant_type: 'refresh_token', refresh_token });
  }

  #token(fields: Record<string, string>): Promise<TokenAnswer> {
    return this.#post('token', new URLSearchParams({ ...fields, client_id: this.#id ?? '' }));
  }

  async #post<Answer>(name: string, body: string | URLSearchParams): Promise<Answer> {
    const response = await this.#routes.fetch(`${this.#routes.url}/oauth/${name}`, { method: 'POST', body });
    if (response.status === 429 || response.status >= 500)
      throw new LeaseholdError(refusal('unavailable', `/oauth/${name} answered ${response.status}.`));
    return JSON.parse(await response.text()) as Answer;
  }
}

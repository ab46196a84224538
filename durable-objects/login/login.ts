import { millis } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { asFailure, ok, refusal, refuse, type Result, unwrap } from '../../src/contract/refusals.ts';
import { openClientSecret } from '../../src/crypto/login-secrets.ts';
import { sha256 } from '../../src/crypto/sha256.ts';
import { isSameSecret } from '../../src/crypto/tags.ts';
import { causeOf, fail } from '../../src/upstream/failures.ts';
import type { AccessToken, Protected } from '../../src/upstream/login/bearer.ts';
import type { Issuer } from '../../src/upstream/login/discovery.ts';
import type { Client, Parties, Tokens } from '../../src/upstream/login/steps.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import {
  type Callback,
  type LoginProtocol,
  NO_SUCH_SIGN_IN,
  type SignInShown,
  type SignInWanted,
} from './protocol.ts';
import { SealedCell } from './sealed-cell.ts';

interface Known {
  issuer: Issuer;
  /** Unless the owner gave one, which is read from the registration each time, so that its secret can change. */
  client?: Client;
}

type SignedIn = Known & { tokens: Tokens };

/** A sign-in that a person has yet to finish. */
interface UnderWay extends Known {
  wanted: SignInWanted;
  scope?: string;
  url: string;
  verifier: string;
  untilMs: number;
  /** The hash of its cookie, once a browser has used the link. */
  browser?: string;
}

const loadSteps = (): Promise<typeof import('../../src/upstream/login/steps.ts')> =>
  import('../../src/upstream/login/steps.ts');

const accessOf = ({ access, renewMs }: Tokens, hasWaited: boolean): AccessToken => ({
  token: access,
  renewMs,
  hasWaited,
});

/** The one owner of an upstream's OAuth tokens. The authority has it revoke them, and deletes it, when they are no longer wanted. */
export class Login extends StoredObject implements Served<LoginProtocol> {
  readonly #keeper = {
    db: this.db,
    secrets: this.env,
    name: this.objects.nameOf(this.ownId),
    commit: (work: () => void) => unwrap(this.transaction(EVEN_IF_EMPTY, work)),
  };
  readonly #signedIn = new SealedCell<SignedIn>(this.#keeper, 'signed in');
  readonly #underWay = new SealedCell<UnderWay>(this.#keeper, 'under way');
  #lastChange: Promise<unknown> = Promise.resolve();
  #renewal: Promise<Result<AccessToken>> | undefined;
  /** While set, a caller may know of a new sign-in, and would remember the old token as that one's. */
  #isReplacing = false;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'login',
      schema: [],
      whenAbsent: refusal('not_found', 'The upstream has been removed or changed.'),
    });
  }

  async getToken(upstream: Protected, rejected?: string): Promise<Result<AccessToken>> {
    const tokens = this.#isReplacing ? undefined : (await this.#signedIn.get())?.tokens;
    if (tokens && tokens.access !== rejected && Date.now() < tokens.renewMs)
      return ok(accessOf(tokens, false));
    // Calls that race share a failure too, or each would wait out a dead issuer in its turn.
    this.#renewal ??= this.#inTurn(async () => accessOf(await this.#renew(upstream, rejected), true)).finally(
      () => (this.#renewal = undefined),
    );
    return this.#renewal;
  }

  begin(wanted: SignInWanted): Promise<Result<number>> {
    const { upstream, origin, ticket: state } = wanted;
    const prepare = async (): Promise<Omit<UnderWay, 'untilMs'>> => {
      const [steps, asker] = [await loadSteps(), { env: this.env, name: upstream.name }];
      const issuer = await steps.discover(asker, upstream.url);
      steps.requireSafeForBrowsers(asker, issuer);
      const scope = upstream.login.scope ?? steps.scopeFor(issuer);
      const client = upstream.login.clientId
        ? undefined
        : await steps.obtainClient(asker, issuer, origin, scope);
      const parties = await this.#parties(upstream, { issuer, client });
      return { wanted, issuer, client, scope, ...(await steps.start(parties, { origin, state, scope })) };
    };
    // Only the write takes a turn, so that a slow discovery delays no refresh.
    return prepare().then(
      (prepared) =>
        this.#inTurn(async () => {
          const untilMs = Date.now() + millis(LIMITS.upstreamSignInSeconds);
          await this.#underWay.set({ ...prepared, untilMs });
          return untilMs;
        }),
      asFailure,
    );
  }

  getSignIn(ticket: string): Promise<Result<SignInShown>> {
    return this.#require(ticket, [undefined]).then(({ wanted: { workspaceName, upstream }, url, scope }) => {
      return ok({
        workspaceName,
        name: upstream.name,
        url: upstream.url,
        issuerHost: new URL(url).host,
        scope,
      });
    }, asFailure);
  }

  leave(ticket: string, browser: string): Promise<Result<string>> {
    return this.#inTurn(async () => {
      const signIn = await this.#require(ticket, [undefined, sha256(browser)]);
      await this.#underWay.set({ ...signIn, browser: sha256(browser) });
      return signIn.url;
    });
  }

  finish(ticket: string, browser: string, { code, iss }: Callback): Promise<Result<SignInWanted>> {
    return this.#inTurn(async () => {
      const { wanted, issuer, client, verifier } = await this.#require(ticket, [sha256(browser)]);
      const { upstream, origin, by } = wanted;
      await this.#underWay.set(null);
      if (!code) fail(upstream.name, 'declined');
      const [steps, parties] = [await loadSteps(), await this.#parties(upstream, { issuer, client })];
      const tokens = await steps.redeem(parties, { code, iss, verifier, origin });
      // guard: old-token-waits-for-the-new
      this.#isReplacing = true;
      // guard: sign-in-is-admitted-again
      await this.objects.authority
        .noteSignIn(upstream, issuer.metadata.issuer, by)
        .catch(async (thrown: unknown) => {
          await steps.revoke(parties, tokens).catch(asFailure);
          throw thrown;
        });
      // Those that it replaces are not revoked: many issuers would end the new ones with them.
      await this.#signedIn.set({ issuer, client, tokens });
      return wanted;
    }).finally(() => (this.#isReplacing = false));
  }

  revoke(upstream: Protected): Promise<Result<void>> {
    return this.#inTurn(async () => {
      const held = await this.#signedIn.get();
      await this.#underWay.set(null);
      if (!held) return;
      // The authority no longer knows this login, so it cannot be asked about a secret that has not been used yet.
      const login = { ...upstream.login, issuer: upstream.login.issuer ?? held.issuer.metadata.issuer };
      await (await loadSteps()).revoke(await this.#parties({ ...upstream, login }, held), held.tokens);
      await this.#signedIn.set(null);
    });
  }

  protected alarmJobs(): AlarmJob[] {
    return [];
  }

  /** Changes wait on the issuer, so they are put in line: a refresh token may work only once. */
  #inTurn<T>(change: () => Promise<T>): Promise<Result<T>> {
    const result = this.#lastChange.then(change).then(ok, asFailure);
    this.#lastChange = Promise.allSettled([result]);
    return result;
  }

  async #require(ticket: string, browsers: (string | undefined)[]): Promise<UnderWay> {
    const signIn = await this.#underWay.get();
    if (!signIn || !isSameSecret(ticket, signIn.wanted.ticket)) return refuse(NO_SUCH_SIGN_IN);
    // guard: sign-in-link-expires
    if (Date.now() > signIn.untilMs) refuse(NO_SUCH_SIGN_IN);
    // guard: sign-in-stays-in-one-browser
    if (!browsers.includes(signIn.browser)) refuse(NO_SUCH_SIGN_IN);
    return signIn;
  }

  async #renew(upstream: Protected, rejected: string | undefined): Promise<Tokens> {
    const held = await this.#signedIn.get();
    const current = held?.tokens.access === rejected ? undefined : held?.tokens;
    if (current && Date.now() < current.renewMs) return current;
    try {
      const renewed = await (upstream.login.grant === 'client_credentials'
        ? this.#signInAsMachine(upstream)
        : this.#refresh(upstream, held));
      await this.#signedIn.set(renewed);
      return renewed.tokens;
    } catch (thrown) {
      // One that is being renewed early still serves.
      if (current && Date.now() < current.expiresMs) return current;
      throw thrown;
    }
  }

  async #refresh(upstream: Protected, held: SignedIn | undefined): Promise<SignedIn> {
    if (!held?.tokens.refresh) return fail(upstream.name, 'signed_out');
    const [steps, parties] = [await loadSteps(), await this.#parties(upstream, held)];
    try {
      return { ...held, tokens: await steps.refresh(parties, held.tokens.refresh) };
    } catch (thrown) {
      // guard: only-invalid-grant-signs-out
      if (causeOf(asFailure(thrown).error) === 'signed_out') await this.#signedIn.set(null);
      throw thrown;
    }
  }

  async #signInAsMachine(upstream: Protected): Promise<SignedIn> {
    // Refuses in an object that has been deleted, before a token is issued that nobody would revoke.
    this.#keeper.commit(() => undefined);
    const steps = await loadSteps();
    const issuer = await steps.discover({ env: this.env, name: upstream.name }, upstream.url);
    const parties = await this.#parties(upstream, { issuer });
    return { issuer, tokens: await steps.signInAsMachine(parties, upstream.login.scope ?? issuer.scope) };
  }

  /** The only place where a client secret is opened. */
  async #parties(upstream: Protected, { issuer, client }: Known): Promise<Parties> {
    const { name, login } = upstream;
    const parties = { env: this.env, name, issuer, client: client ?? { client_id: login.clientId ?? '' } };
    if (!login.secret) return parties;
    const named = issuer.metadata.issuer;
    const bound = login.issuer ?? (await this.objects.authority.bindSecret(upstream, named));
    // guard: secret-goes-to-one-issuer
    if (bound !== named) fail(name, 'other_issuer');
    const secret =
      (await openClientSecret(this.env, name, login.secret.sealed)) ?? fail(name, 'retired_secret');
    return { ...parties, client: { ...parties.client, client_secret: secret } };
  }
}

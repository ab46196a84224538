import { AWAITS_RESTART } from '../../../durable-objects/authority/protocol.ts';
import { millis } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import { refuseField } from '../../contract/operation.ts';
import { asFailure, refuse } from '../../contract/refusals.ts';
import type { signInOperations } from '../../contract/sign-in.ts';
import type { Credential } from '../../crypto/credentials.ts';
import { randomHex } from '../../crypto/ids.ts';
import { consentProof, keyHashOf, mintToken } from '../../crypto/oauth-tokens.ts';
import { sha256 } from '../../crypto/sha256.ts';
import type { Call, Handlers } from '../call.ts';
import { prove } from '../lineage.ts';
import { readSignIn } from './request.ts';

function agentFor({ caller }: Call<'owner' | 'key'>, named: string | undefined): string {
  if (caller.kind === 'owner') return named ?? refuseField('agent', 'must be named, with an owner key');
  // guard: agent-consents-only-for-itself
  return (named ?? caller.agent) === caller.agent
    ? caller.agent
    : refuseField('agent', `must be left out, since this key is ${caller.agent}'s`);
}

export const signInHandlers: Handlers<typeof signInOperations> = {
  async reviewSignIn({ env }, { url }) {
    const { client, host, endpoint, denyUrl } = await readSignIn(env, url);
    return { client: client.name, host, endpoint, publisher: client.publisher ?? null, denyUrl };
  },

  /** The connection is made when the client redeems the code, so a sign-in that is abandoned leaves no key. */
  async allowSignIn(call, input) {
    const { env, objects, caller, credential, audit } = call;
    const agent = agentFor(call, input.agent);
    const request = await readSignIn(env, input.url);
    const { host, endpoint, challenge } = request;
    const consent = { agent, madeWith: caller.keyId, client: request.client.name, host, endpoint };

    const earlier = await objects.authority.findConnectionLineages(caller.keyId);
    // guard: forget-bars-signing-in-again
    await prove(objects, { kept: earlier, fresh: [] }).catch((thrown: unknown) => {
      if (asFailure(thrown).error.code === 'lineage_erased') refuse('lineage_erased', AWAITS_RESTART);
      throw thrown;
    });
    await objects.authority.allowConnection(consent, audit);

    const secret = randomHex() + randomHex();
    const code = mintToken(env, 'code', {
      ...consent,
      workspace: objects.workspace,
      secret,
      proof: consentProof((credential as Credential).hash, agent, keyHashOf({ secret })),
      expiresMs: Date.now() + millis(LIMITS.signIn.codeSeconds),
      clientHash: sha256(request.clientId),
      redirectHash: sha256(request.redirect),
      challenge,
    });
    return { agent, client: consent.client, host, endpoint, redirectUrl: request.allowUrl(code) };
  },
};

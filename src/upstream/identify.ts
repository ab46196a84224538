import type { SigningSecrets } from '../crypto/secrets.ts';
import { sign } from '../crypto/signer.ts';

/** Who a request is for. Each is null where there is none, as for an owner's look at the tools. */
export interface CallerClaims {
  workspaceId: string;
  agent: string | null;
  traceId: string | null;
  grantId: string | null;
}

const CALLER = { header: 'leasehold-caller', type: 'leasehold-caller', seconds: 60 };

export async function callerHeader(
  secrets: SigningSecrets,
  aud: string,
  caller: CallerClaims,
): Promise<Record<string, string>> {
  const iat = Math.floor(Date.now() / 1000);
  return {
    [CALLER.header]: await sign(secrets, CALLER.type, { ...caller, aud, iat, exp: iat + CALLER.seconds }),
  };
}

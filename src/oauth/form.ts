import { LIMITS } from '../contract/limits.ts';
import { refuseOAuth } from '../kernel/sign-in/errors.ts';
import { readBytes } from '../web/body.ts';

export const readText = async (request: Request): Promise<string> =>
  new TextDecoder().decode(await readBytes(request, LIMITS.signIn.bodyBytes));

export async function readForm(request: Request): Promise<URLSearchParams> {
  if (!/^application\/x-www-form-urlencoded\b/i.test(request.headers.get('content-type') ?? ''))
    refuseOAuth('invalid_request', 'The body must be application/x-www-form-urlencoded.');
  return new URLSearchParams(await readText(request));
}

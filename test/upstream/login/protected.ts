import { onTestFinished } from 'vitest';
import { listenWith } from '../../mcp/listen.mjs';
import { scripted } from '../../mcp/scripted.ts';
import { startProvider } from './provider.mjs';

/** An upstream on a real port, which takes only the tokens that oidc-provider made for it. */
export async function protectedUpstream(leaseholdUrl: string) {
  const provider = await startProvider(`${leaseholdUrl}/oauth/callback`);
  const script = scripted();
  const { url, stop } = await listenWith(async (request: Request): Promise<Response> => {
    if (request.url.includes('/.well-known/oauth-protected-resource'))
      return Response.json({
        resource: url,
        authorization_servers: [provider.issuer],
        scopes_supported: ['notes'],
      });
    const token = request.headers.get('authorization')?.slice('Bearer '.length);
    return token && (await provider.accepts(token, url))
      ? script.answer(request)
      : new Response(null, { status: 401 });
  });
  onTestFinished(() => (stop(), provider.stop()));
  return { provider, up: Object.assign(script, { url }) };
}

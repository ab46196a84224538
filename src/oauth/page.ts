// The frame of the pages that a person sees while signing in. They have no script, and load only the icon.
import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import { PRIVATE } from '../web/answers.ts';

/** What `html` makes. It escapes every value that it is given, other than more of these. */
export type Markup = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; --edge: light-dark(#b9c0ca, #454e5c); --accent: light-dark(#1f5fbf, #82b1f7); }
* { box-sizing: border-box; margin: 0; }
body { padding: clamp(12px, 6vh, 64px) 12px; background: light-dark(#f5f6f8, #0f1216); color: light-dark(#1a1f27, #dfe3ea);
  font: 16px/1.45 system-ui, 'Liberation Sans', sans-serif; overflow-wrap: anywhere; }
main { max-width: 480px; margin: auto; padding: clamp(16px, 5vw, 28px); border-radius: 10px;
  border: 1px solid light-dark(#dfe3e8, #2a303a); background: light-dark(#fff, #171b21); }
main, form { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; }
header, footer { display: flex; align-items: center; gap: 10px; font-weight: 600; }
h1 { overflow: hidden; font-size: 21px; line-height: 1.3; }
dl { display: grid; gap: 2px; }
dd + dt { margin-top: 8px; }
dt, small { display: block; color: light-dark(#5b6573, #98a2b1); font-size: 14px; }
a { color: var(--accent); }
input, button { width: 100%; min-height: 42px; margin-block: 3px; padding: 6px 10px; border: 1px solid var(--edge);
  border-radius: 6px; background: none; color: inherit; font: inherit; }
button { cursor: pointer; }
button[value=allow] { border-color: transparent; background: var(--accent); color: light-dark(#fff, #0f1216); }
[role=alert] { padding: 10px 12px; border-left: 3px solid light-dark(#bd2a2a, #f5877f); background: light-dark(#fbeeee, #2d2226); }
`;

const STYLE_HASH = createHash('sha256').update(STYLE).digest('base64');

const HEADERS = {
  ...PRIVATE,
  // No form-action: browsers hold it against every redirect that follows the post, the client's own included.
  'content-security-policy': `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'`,
  'x-frame-options': 'DENY',
  // With no-referrer, a browser would post the form without its origin.
  'referrer-policy': 'same-origin',
};

export async function page(title: string, content: Markup, status = 200): Promise<Response> {
  const document = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · Leasehold</title>
        <link rel="icon" href="/icon.svg" />
        ${raw(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <main>
          <header><img src="/icon.svg" alt="" width="28" height="28" />Leasehold</header>
          ${content}
        </main>
      </body>
    </html>`;
  const headers = { ...HEADERS, 'content-type': 'text/html; charset=utf-8' };
  return new Response(String(document), { status, headers });
}

/** After a 307, the browser would post the form again, key and all. */
export const redirectTo = (location: string): Response =>
  new Response(null, { status: 303, headers: { ...HEADERS, location } });

// An answer as plain JSON or as an event stream, whichever its client needs.
import { waitAtMost } from '../upstream/waiting.ts';

const STREAM = 'text/event-stream';

/** How long an answer may take before it begins, and how often it is then written to. */
const QUIET_MS = { first: 1000, later: 250 };

const isStream = ({ headers }: Response): boolean => headers.get('content-type')?.startsWith(STREAM) ?? false;

/** The SDK answers a 2025 client only in a stream, whose last event is the answer. */
export async function withoutStream(response: Response): Promise<Response> {
  if (!isStream(response)) return response;
  const answer = (await response.text()).match(/(?<=^data: )[^\n]+/gm)?.at(-1);
  return new Response(answer, { headers: { 'content-type': 'application/json' } });
}

/**
 * A 2026 client cancels by hanging up, and only a write is sure to show that. So a slow answer begins early, with what
 * its client skips: spaces before JSON, or comments in a stream if progress may come.
 */
export async function watchingForHangUp(
  answering: Promise<Response>,
  mayStream: boolean,
  onHangUp: () => void,
): Promise<Response> {
  const quick = await waitAtMost(QUIET_MS.first, answering);
  if (quick && !isStream(quick)) return quick;
  const { readable, writable } = new IdentityTransformStream();
  const [writer, encoder] = [writable.getWriter(), new TextEncoder()];
  const write = (text: string): Promise<void> => writer.write(encoder.encode(text));
  const timer = setInterval(() => void write(mayStream ? ':\n\n' : ' ').catch(onHangUp), QUIET_MS.later);
  const relay = async (response: Response): Promise<void> => {
    // Each chunk of the SDK's is a whole event.
    if (isStream(response))
      for await (const chunk of response.body ?? []) await writer.write(chunk as Uint8Array);
    else
      await write(mayStream ? `event: message\ndata: ${await response.text()}\n\n` : await response.text());
    clearInterval(timer);
    await writer.close();
  };
  answering.then(relay).catch((why: unknown) => {
    clearInterval(timer);
    onHangUp();
    writer.abort(why).catch(() => undefined);
  });
  return new Response(readable, { headers: { 'content-type': mayStream ? STREAM : 'application/json' } });
}

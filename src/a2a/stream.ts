import { formatSSEEvent } from '@a2a-js/sdk';
import { waitAtMost } from '../upstream/waiting.ts';
import { PRIVATE } from '../web/answers.ts';

/** A comment this often keeps a quiet stream open through proxies, and shows whether its reader has gone. */
const QUIET_MS = 15_000;

/**
 * Answers with the events as a stream. A fault before the first is thrown, and a later one becomes the last event.
 * The next event is asked for only when the reader wants it, so a slow reader meets the last gate late too.
 */
export async function eventStream(
  events: AsyncIterator<unknown>,
  onFault: (thrown: unknown) => object,
  onHangUp: () => void,
): Promise<Response> {
  const encoder = new TextEncoder();
  let coming: Promise<IteratorResult<unknown>> | undefined = Promise.resolve(await events.next());
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      // An iterator that has thrown is done, so nothing follows its error.
      coming ??= events.next().catch((thrown: unknown) => ({ value: onFault(thrown) }));
      const event = await waitAtMost(QUIET_MS, coming);
      if (event?.done) return controller.close();
      if (event) coming = undefined;
      controller.enqueue(encoder.encode(event ? formatSSEEvent(event.value) : ':\n\n'));
    },
    cancel: onHangUp,
  };
  const headers = { ...PRIVATE, 'content-type': 'text/event-stream' };
  return new Response(new ReadableStream(source, { highWaterMark: 0 }), { headers });
}

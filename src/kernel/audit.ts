import { logFault } from '../../durable-objects/faults.ts';
import type { ChainLink, Extent } from '../../durable-objects/ledger/protocol.ts';
import { type auditOperations, type Checkpoint, CHECKPOINT_TYPE } from '../contract/audit.ts';
import { timeText } from '../contract/fields.ts';
import { sign } from '../crypto/signer.ts';
import type { Call, Handlers } from './call.ts';
import { lastGate } from './last-gate.ts';

export const auditHandlers: Handlers<typeof auditOperations> = {
  async listAudit({ objects }, query) {
    const grantIds = query.underGrant ? await objects.authority.findGrantTree(query.underGrant) : undefined;
    return objects.ledger.list({ ...query, grantIds });
  },
  getStats: ({ objects }, query) => objects.ledger.stats(query),
  exportAudit: async (call, range) =>
    streamOf(exportText(call, await call.objects.ledger.extent(range, call.audit))),
};

/** Excerpts of the log, with a checkpoint before each and one after the last. */
async function* exportText(call: Call, { start, through }: Extent): AsyncGenerator<string, void> {
  const { env, objects } = call;
  const shared = {
    workspaceId: objects.workspace,
    at: timeText(Date.now()),
    range: { after: start.seq, through },
  };
  const checkpoint = async (link: ChainLink, index: number, next: number | null): Promise<string> => {
    const claims: Checkpoint = { ...shared, ...link, index, next };
    return `${JSON.stringify({ checkpoint: await sign(env, CHECKPOINT_TYPE, claims) })}\n`;
  };
  let [reached, index] = [start, 0];
  do {
    // A reader sets the pace, and could make an export last for days.
    // guard: export-passes-the-last-gate
    if (index > 0) await lastGate(call);
    const { lines, end } =
      reached.seq < through
        ? await objects.ledger.excerpt(reached.seq, through)
        : { lines: '', end: reached };
    yield (await checkpoint(reached, index++, end.seq)) + lines;
    reached = end;
  } while (reached.seq < through);
  yield await checkpoint(reached, index, null);
}

/** Reads no faster than its reader. A fault breaks the stream, and what was sent by then does not verify. */
function streamOf(texts: AsyncGenerator<string, void>): ReadableStream<Uint8Array> {
  const encoder = new TextEncoder();
  return new ReadableStream({
    async pull(controller) {
      try {
        const next = await texts.next();
        if (next.done) controller.close();
        else controller.enqueue(encoder.encode(next.value));
      } catch (fault) {
        logFault('an export', fault);
        controller.error(new Error('The export was cut short.'));
      }
    },
  });
}

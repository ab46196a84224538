import type { KnownRun } from '../../durable-objects/authority/protocol.ts';
import type { AuditEvent } from '../contract/audit.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { NO_SUCH_RUN, type Run, type runOperations } from '../contract/runs.ts';
import { by, type Call, type Handlers } from './call.ts';
import { live } from './failures.ts';

async function requireRun({ objects }: Call, id: string): Promise<KnownRun> {
  return (await objects.authority.findRuns([id]))[0] ?? refuse(NO_SUCH_RUN);
}

function runOf(known: KnownRun, begun: AuditEvent | undefined): Run {
  const purpose = begun?.details.purpose;
  return { ...known, purpose: typeof purpose === 'string' ? purpose : null, startedAt: begun?.at ?? null };
}

const BEGINNINGS = { type: 'run.begin', order: 'desc' } as const;

export const runHandlers: Handlers<typeof runOperations> = {
  async listRuns({ objects }, query) {
    const { items, next } = await objects.ledger.list({ ...query, ...BEGINNINGS });
    // Objects ship their events at different times.
    const begun = new Map(
      items.sort((a, b) => Date.parse(b.at) - Date.parse(a.at)).map((event) => [event.traceId ?? '', event]),
    );
    const known = await objects.authority.findRuns([...begun.keys()]);
    return { items: known.map((run) => runOf(run, begun.get(run.id))), next };
  },

  getRun: async (call, { id }) => ({
    ...(await requireRun(call, id)),
    ...(await call.objects.ledger.getRun(id)),
  }),

  async stopRun(call, { id, reason, dryRun }) {
    const { authority } = call.objects;
    const outcome = await (dryRun ? authority.findStop(id) : authority.stopRun({ id, reason }, by(call)));
    // A stop does not depend on the log.
    const begun = await live(call.objects)
      .ledger.list({ traceId: id, ...BEGINNINGS, limit: 1 })
      .catch((thrown: unknown) => void asFailure(thrown));
    return { run: runOf(await requireRun(call, id), begun?.items[0]), ...outcome };
  },
};

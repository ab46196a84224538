import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { approvalLines } from '../owner/approvals.ts';
import { commandAt } from '../owner/generate.ts';
import { keepPolling } from './polling.ts';

function watch(context: Context, { agent }: { agent?: string }): Promise<void> {
  const [owner, signal] = [context.client('owner'), context.host.stopSignal()];
  let shown = new Set<string>();
  return keepPolling(context, signal, async () => {
    const pending = new Set<string>();
    for await (const approval of owner.paginate('listApprovals', { agent, status: 'pending' }, { signal })) {
      if (!shown.has(approval.id)) context.terminal.show(approval, [...approvalLines(approval), '']);
      shown.add(approval.id);
      pending.add(approval.id);
    }
    shown = pending;
  });
}

export function addApprovals(program: Command, context: Context): void {
  commandAt(program, 'approvals watch')
    .description('Print the calls that wait for approval, and then each as it asks')
    .option('--agent <text>')
    .action((options: { agent?: string }) => watch(context, options));
}

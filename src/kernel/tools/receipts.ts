import type { TaskReport } from '../../../durable-objects/agent/protocol.ts';
import type { AuditContext } from '../../contract/audit-context.ts';
import { timeText } from '../../contract/fields.ts';
import type { Refusal } from '../../contract/refusals.ts';
import { type Closing, RECEIPT_TYPE, type ReceiptClaims } from '../../contract/tools.ts';
import { digestOf } from '../../crypto/digest.ts';
import { mintId } from '../../crypto/ids.ts';
import type { SigningSecrets } from '../../crypto/secrets.ts';
import { sign } from '../../crypto/signer.ts';
import type { Call } from '../call.ts';

export type Method = Exclude<ReceiptClaims['method'], 'closing'>;

export const signReceipt = (secrets: SigningSecrets, claims: ReceiptClaims): Promise<string> =>
  sign(secrets, RECEIPT_TYPE, claims);

/** The claims of an exchange that cost nothing and follows up nothing. */
export const plainClaims = (
  workspaceId: string,
  audit: AuditContext,
  method: ReceiptClaims['method'],
  error?: Refusal,
): ReceiptClaims => ({
  id: mintId('receipt'),
  at: timeText(Date.now()),
  workspaceId,
  agent: audit.agent ?? '',
  turnId: audit.turnId ?? null,
  method,
  resource: audit.resource ?? null,
  taskId: null,
  grantId: audit.grantId ?? null,
  outcome: error ? 'refused' : 'allowed',
  code: error?.code ?? null,
  continues: null,
  cost: 0,
  bytes: 0,
  ms: 0,
});

/** Ed25519 is deterministic, so a closing is signed whenever it is asked for and comes out the same. */
export async function closingOf(
  { env, objects }: Call,
  agent: string,
  task: TaskReport,
): Promise<Closing | null> {
  const { id: taskId, ending, resource, grantId } = task;
  if (!ending) return null;
  const meter = { ...task.meter, partial: true } as const;
  const record = { taskId, receipts: task.receiptIds, meter, outcomeSha256: ending.outcomeSha256 };
  const receipt = await signReceipt(env, {
    ...plainClaims(objects.workspace, { type: 'task.close', agent, resource, grantId }, 'closing'),
    id: ending.receiptId,
    at: timeText(task.updatedMs),
    taskId,
    continues: task.lastReceiptId,
    recordSha256: digestOf(record),
  });
  return { record, receipt };
}

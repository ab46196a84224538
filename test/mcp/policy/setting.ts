import { stubOf } from '../../support/faults.ts';
import { env } from '../../support/world.ts';
import { beside, mayCall, refusal } from '../caller.ts';
import { eventually, mcp, setting } from '../setting.ts';

export const ASK = { otherwise: 'ask' } as const;

export const asked = (answer: any): string => refusal(answer, 'approval_required').details.approvalId;
export const verdict = (answer: any): string => beside(answer)['leasehold/error']?.code ?? 'allowed';

/** A clerk that may call the upstream under these constraints. */
export async function ruled(constraints: object, settings?: Parameters<typeof setting>[0]) {
  const scene = await setting(settings);
  const { w, up } = scene;
  const clerk = await scene.spender([mayCall('up')], constraints);
  return {
    ...scene,
    clerk,
    authority: stubOf(env.AUTHORITY, w.id),
    call: (args = {}, who: { token: string } = clerk) => mcp(who).call('up__echo', args),
    calls: () => up.heard('tools/call').length,
    statusOf: async (id: string) => (await w.getApproval({ id })).status,
    narrow: (constraints: object) => w.narrowGrant({ id: clerk.grantId, constraints }),
    firstPending: () => eventually(async () => (await w.listApprovals({ status: 'pending' })).items[0]!.id),
  };
}

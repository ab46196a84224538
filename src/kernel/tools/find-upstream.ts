import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { refuse } from '../../contract/refusals.ts';
import type { Origin } from '../../tasks/job.ts';
import { upstreamGone } from '../../tasks/life.ts';
import type { Call } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';

export const findUpstream = async ({ objects }: Call, name: string): Promise<StoredUpstream | undefined> =>
  (await orUnresolved('authority_unresolved', live(objects).authority.readUpstreams(name)))[0];

/** For an owner. */
export const requireUpstream = async ({ objects }: Call, name: string): Promise<StoredUpstream> =>
  (await objects.authority.readUpstreams(name))[0] ?? refuse('not_found', `There is no upstream ${name}.`);

/** A call never follows its upstream's name to another server. */
export const requireSame = (upstream: StoredUpstream | undefined, began: Origin): StoredUpstream =>
  upstream?.id === began.upstreamId ? upstream : refuse(upstreamGone(began.upstream));

import type { Output } from '../../src/contract/operations.ts';
import { type By, type NewUpstream, upstreamView } from './protocol.ts';
import type { Stores } from './stores.ts';

export function putUpstream(stores: Stores, upstream: NewUpstream, { audit }: By): Output<'putUpstream'> {
  const { upstreams, journal, nowMs } = stores;
  const { name, trust, cost } = upstream;
  const created = !upstreams.find(name);
  journal.record(audit, { resource: `tools/${name}`, details: { created, trust, cost } });
  return { ...upstreamView(upstreams.put(upstream, nowMs)), created };
}

export function deleteUpstream({ upstreams, journal, nowMs }: Stores, name: string, { audit }: By): boolean {
  journal.record(audit, { resource: `tools/${name}` });
  return upstreams.remove(name, nowMs);
}

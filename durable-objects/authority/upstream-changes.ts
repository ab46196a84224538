import type { Output } from '../../src/contract/operations.ts';
import type { Books, By } from './books.ts';
import { type NewUpstream, upstreamView } from './upstreams.ts';

export function putUpstream(books: Books, upstream: NewUpstream, { audit }: By): Output<'putUpstream'> {
  const { upstreams, journal, nowMs } = books;
  const { name, trust, cost } = upstream;
  const created = !upstreams.find(name);
  journal.record(audit, { resource: `tools/${name}`, details: { created, trust, cost } });
  return { ...upstreamView(upstreams.put(upstream, nowMs)), created };
}

export function deleteUpstream({ upstreams, journal }: Books, name: string, { audit }: By): boolean {
  journal.record(audit, { resource: `tools/${name}` });
  return upstreams.remove(name);
}

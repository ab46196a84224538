import type { Capability, Terms } from '../contract/capabilities.ts';
import { type Refusal, refuse } from '../contract/refusals.ts';
import { intersect } from './capabilities.ts';
import { type Held, type Miss, missOf, missRefusal } from './grant.ts';
import { type Ask, lapseOf } from './terms.ts';

/** An agent's grants as they stood when its turn opened, oldest first. This is its stored form. */
export interface StoredSnapshot {
  grants: { id: string; plain: boolean; revoked: boolean; era: number; terms: Terms; issued?: Terms }[];
  /** By era, since many grants share one. */
  ceilings: Record<number, Capability[] | null>;
}

interface Entry extends Held {
  plain: boolean;
  age: number;
}

/** A snapshot, indexed by resource, so that a decision costs the depth of a path and not the number of grants. */
export interface Snapshot {
  grants: Entry[];
  byResource: Map<string, Entry[]>;
}

export type Verdict =
  | { kind: 'allowed'; grantId: string }
  /** These cover it, oldest first, if their chains and allowances still do. */
  | { kind: 'confirm'; grantIds: string[] }
  | { kind: 'refused'; error: Refusal };

export function indexSnapshot({ grants: stored, ceilings }: StoredSnapshot): Snapshot {
  const grants = stored.map(({ era, issued, ...grant }, age) => ({
    ...grant,
    age,
    issued: issued ?? grant.terms,
    ceiling: ceilings[era] ?? null,
  }));
  const byResource = new Map<string, Entry[]>();
  for (const grant of grants.toSorted((a, b) => Number(b.plain) - Number(a.plain))) {
    for (const resource of new Set(grant.issued.capabilities.map((capability) => capability.resource))) {
      const entries = byResource.get(resource) ?? [];
      byResource.set(resource, entries);
      entries.push(grant);
    }
  }
  return { grants, byResource };
}

/** The authorizer. It denies by default, and one grant must cover the request by itself. */
export function authorize({ byResource }: Snapshot, ask: Ask): Verdict {
  let plain: Entry | undefined;
  let nearest: { miss: Miss; grant: Entry } | undefined;
  const others = new Set<Entry>();

  for (let path = ask.need.resource; path !== ''; path = path.slice(0, Math.max(0, path.lastIndexOf('/')))) {
    // Each list has its plain grants first, and is oldest first after that.
    for (const grant of byResource.get(path) ?? []) {
      if (plain && (!grant.plain || grant.age >= plain.age)) break;
      const miss = missOf(grant, ask);
      if (!miss && grant.plain) plain = grant;
      else if (!miss) others.add(grant);
      else if (miss !== 'unrelated' && (!nearest || grant.age > nearest.grant.age)) nearest = { miss, grant };
    }
  }

  if (plain) return { kind: 'allowed', grantId: plain.id };
  if (others.size > 0)
    return { kind: 'confirm', grantIds: [...others].sort((a, b) => a.age - b.age).map(({ id }) => id) };
  return { kind: 'refused', error: missRefusal(nearest?.miss ?? 'unrelated', ask.need, nearest?.grant.id) };
}

/** Refuses unless this one grant of the snapshot allows the request. */
export function requireAllows({ grants }: Snapshot, grantId: string, ask: Ask): void {
  const grant = grants.find(({ id }) => id === grantId);
  const miss = grant ? missOf(grant, ask) : 'unrelated';
  if (miss) refuse(missRefusal(miss, ask.need, grantId));
}

/** What each grant gives for this purpose at this time, going by the snapshot alone. */
export function usable(
  { grants }: Snapshot,
  when: Omit<Ask, 'need'>,
): { id: string; plain: boolean; capabilities: Capability[] }[] {
  return grants
    .filter((grant) => !grant.revoked && !lapseOf(grant.terms.constraints, when))
    .map(({ id, plain, terms, ceiling }) => ({
      id,
      plain,
      capabilities: intersect(terms.capabilities, ceiling),
    }));
}

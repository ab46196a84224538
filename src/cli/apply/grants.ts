import { flawsInRules } from '../../authority/rule-reach.ts';
import { excessOf } from '../../authority/terms.ts';
import { type Client, type Grant, LIMITS, type Output } from '../../client/index.ts';
import { Failure } from '../failure.ts';
import { type Entry, grantKey } from './manifest.ts';
import {
  all,
  barrierOf,
  callsOf,
  type Change,
  hasPassed,
  type Planning,
  PRUNED,
  type Step,
  TO_REOPEN,
} from './step.ts';

/** Marks a revocation that only made way for new terms, so that a run which broke off can be finished. */
const REPLACED = 'Replaced by leasehold apply';

const revoke = (owner: Client, { id }: Grant, reason: string): Promise<Output<'revokeGrant'>> =>
  owner.untilComplete('revokeGrant', { id, reason, closeTurns: true });

const reportOf = (taken: Output<'narrowGrant'>): object => ({
  id: taken.grant.id,
  ...callsOf(taken),
  warnings: taken.warnings,
});

async function create(owner: Client, entry: Entry<'grants'>): Promise<object> {
  const { id, warnings } = await owner.createGrant(entry);
  return { id, warnings };
}

async function replace(owner: Client, old: Grant, entry: Entry<'grants'>): Promise<object> {
  const { grant, calls } = await revoke(owner, old, REPLACED);
  if (grant.reason !== REPLACED) throw new Failure('conflict', 'An owner has just revoked it.');
  return { ...(await create(owner, entry)), ...callsOf({ calls }) };
}

/** `last` is the newest grant that has had the entry's name. */
function changeFor({ owner, reopen }: Planning, entry: Entry<'grants'>, last?: Grant): Change {
  if (last?.live && !excessOf(entry, last)) {
    if (!excessOf(last, entry)) return { action: 'keep' };
    const { capabilities } = entry;
    const constraints = {
      ...(last.constraints.delegationDepth && { delegationDepth: 0 }),
      ...entry.constraints,
    };
    const narrowing = { id: last.id, capabilities, constraints, closeTurns: true };
    return {
      action: 'narrow',
      run: () => owner.untilComplete('narrowGrant', narrowing).then(reportOf),
    };
  }
  if (hasPassed(entry.constraints.expiresAt)) {
    const why = 'Its expiresAt has passed.';
    if (!last?.live) return { action: 'hold', why };
    return { action: 'revoke', why, run: () => revoke(owner, last, REPLACED).then(reportOf) };
  }
  if (last && !reopen && last.reason !== REPLACED) {
    if (last.status === 'revoked') return { action: 'hold', why: `An owner revoked it. ${TO_REOPEN}` };
    if (last.narrowed)
      return {
        action: 'hold',
        why: 'It was narrowed, and the file gives more. To issue it anew, rename it or pass --reopen.',
      };
  }
  if (!last?.live) return { action: 'create', run: () => create(owner, entry) };
  const why = 'What was delegated from the old one ends, and uses and budget start again.';
  return { action: 'replace', why, run: () => replace(owner, last, entry) };
}

/** Only the named grants that owners issued are the file's business. */
export async function planGrants(planning: Planning): Promise<Step[]> {
  const { owner, manifest, prune, problem } = planning;
  if (!manifest.grants) return [];
  const grants = await all(owner.paginate('listGrants', { limit: LIMITS.page.most }));
  const newest = new Map(
    grants
      .filter(({ name, issuer }) => name !== null && issuer === null)
      .map((grant) => [grantKey(grant), grant]),
  );
  const { capabilities: ceiling } = await owner.getCeiling({});

  const steps: Step[] = [];
  for (const [index, entry] of manifest.grants.entries()) {
    const [name, place] = [grantKey(entry), ['grants', index]];
    const why = barrierOf(planning, entry.subject, [...place, 'subject']);
    const change: Change = why ? { action: 'hold', why } : changeFor(planning, entry, newest.get(name));
    steps.push({ kind: 'grant', name, place, ...change });
    newest.delete(name);

    for (const { path, problem: text } of flawsInRules(entry.constraints.rules, entry.capabilities))
      problem([...place, ...path], text);
    // Found out only after the old grant was revoked, these would leave the agent with neither.
    if (change.action !== 'create' && change.action !== 'replace') continue;
    const { notBefore, expiresAt } = entry.constraints;
    if (ceiling && excessOf(entry, { capabilities: ceiling, constraints: entry.constraints }))
      problem([...place, 'capabilities'], 'goes beyond the workspace ceiling');
    if (notBefore && expiresAt && Date.parse(notBefore) >= Date.parse(expiresAt))
      problem([...place, 'constraints', 'notBefore'], 'must be before expiresAt');
  }
  for (const [name, grant] of prune ? newest : []) {
    const run = (): Promise<object> => revoke(owner, grant, PRUNED).then(reportOf);
    if (grant.live) steps.push({ kind: 'grant', name, action: 'revoke', run });
  }
  return steps;
}

import { type Key, LIMITS } from '../../client/index.ts';
import type { Entry } from './manifest.ts';
import { all, type Change, hasPassed, type Planning, type Step, TO_REOPEN } from './step.ts';

const timeOf = (time: string | null | undefined): number | null => (time ? Date.parse(time) : null);

const agrees = (key: Key, { role, expiresAt }: Entry<'keys'>): boolean =>
  key.role === role && timeOf(key.expiresAt) === timeOf(expiresAt);

/** Why no key is to be made for an entry that has no live one, if so. `last` is the newest with its label. */
function barrierOf({ expiresAt }: Entry<'keys'>, last: Key | undefined, reopen = false): string | undefined {
  if (hasPassed(expiresAt)) return 'Its expiresAt has passed.';
  return last?.status === 'revoked' && !reopen ? `It was revoked. ${TO_REOPEN}` : undefined;
}

/** Owner keys are matched by label. One without a label, and the one that runs this, are never revoked. */
export async function planOwnerKeys({ owner, manifest, prune, reopen }: Planning): Promise<Step[]> {
  if (!manifest.keys) return [];
  const { id, keyId: ownId } = await owner.getWorkspace({});
  const keys = await all(owner.paginate('listKeys', { kind: 'owner', limit: LIMITS.page.most }));
  const live = keys.filter(({ status }) => status === 'active');

  async function revoke(ended: Key[]): Promise<object> {
    for (const key of ended) await owner.untilComplete('revokeKey', { id: key.id });
    return {};
  }
  const revoking = (ended: Key[]): Change => ({ action: 'revoke', run: () => revoke(ended) });

  function changeFor(entry: Entry<'keys'>): Change {
    const labelled = live.filter(({ label }) => label === entry.label);
    const differing = labelled.filter((key) => !agrees(key, entry));
    const create = (): Promise<object> => owner.createOwnerKey({ id, ...entry });
    if (labelled.length === 0) {
      const why = barrierOf(
        entry,
        keys.findLast(({ label }) => label === entry.label),
        reopen,
      );
      return why ? { action: 'hold', why } : { action: 'create', run: create };
    }
    if (differing.length === 0) return { action: 'keep' };
    if (differing.some((key) => key.id === ownId))
      return { action: 'hold', why: 'It is the key that runs this. Use another to replace it.' };
    if (differing.length < labelled.length || hasPassed(entry.expiresAt)) return revoking(differing);
    const why = "A key's role and expiry never change, so its holder needs the new one.";
    return { action: 'replace', why, run: () => revoke(differing).then(create) };
  }

  const listed = new Set(manifest.keys.map(({ label }) => label));
  const unlisted = live.filter(
    (key) => prune && key.label !== null && !listed.has(key.label) && key.id !== ownId,
  );
  return [
    ...manifest.keys.map((entry, index): Step => ({
      kind: 'key',
      name: `"${entry.label}"`,
      place: ['keys', index],
      ...changeFor(entry),
    })),
    ...unlisted.map((key): Step => ({ kind: 'key', name: `"${key.label ?? ''}"`, ...revoking([key]) })),
  ];
}

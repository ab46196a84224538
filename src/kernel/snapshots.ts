import { LRUCache } from 'lru-cache';
import { indexSnapshot, type Snapshot, type StoredSnapshot } from '../authority/snapshot.ts';
import { sha256 } from '../crypto/sha256.ts';
import { unresolved } from './failures.ts';

export interface Known {
  digest: string;
  snapshot: Snapshot;
}

// A snapshot never changes, so keeping it is safe. Whether its turn is still open is read on every request.
const byDigest = new LRUCache<string, Known>({ max: 2000, maxSize: 6 * 1024 * 1024 });
const digestByCredential = new LRUCache<string, string>({ max: 10_000 });

/** The snapshot that this isolate already has for a turn token's hash, or last had for a key's. */
export const knownSnapshot = (hash: string): Known | undefined =>
  byDigest.get(digestByCredential.get(hash) ?? '');

export function readSnapshot(text: string | undefined, hash?: string): Snapshot {
  try {
    const digest = sha256(text ?? '');
    const known = byDigest.get(digest) ?? {
      digest,
      snapshot: indexSnapshot(JSON.parse(text ?? '') as StoredSnapshot),
    };
    byDigest.set(digest, known, { size: text?.length });
    if (hash) digestByCredential.set(hash, digest);
    return known.snapshot;
  } catch {
    return unresolved('authority_unresolved');
  }
}

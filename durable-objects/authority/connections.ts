// A connection is a shared key that an MCP client got by signing in. All that ends a key ends it.
import type { AuditContext } from '../../src/contract/audit-context.ts';
import { millis } from '../../src/contract/fields.ts';
import type { Connection } from '../../src/contract/keys.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse, type Result } from '../../src/contract/refusals.ts';
import { consentProof } from '../../src/crypto/oauth-tokens.ts';
import { isSameSecret } from '../../src/crypto/tags.ts';
import { sharedLineageOf } from '../files/protocol.ts';
import { addKey, requireActor } from './access.ts';
import { TOPICS } from './announcements.ts';
import { isRestartable, keyStatus, type StoredKey } from './keys.ts';
import { AWAITS_RESTART, type Consent, type NewConnection } from './protocol.ts';
import type { Stores } from './stores.ts';

/** A connection after a change. Without a time, the change ended it. */
export interface Renewal {
  id: string;
  expiresMs: number | null;
}

export const topicOf = (change: Result<Renewal>): string[] =>
  change.ok ? [TOPICS.key(change.value.id)] : [];

const renewedUntil = (nowMs: number): number => nowMs + millis(LIMITS.signIn.refreshSeconds);

/** An agent's key may not consent while one of these awaits a restart. An owner's always may. */
const earlierConnections = ({ keys, nowMs }: Stores, maker: StoredKey): StoredKey[] =>
  maker.agent === null ? [] : keys.connectionsMadeWith(maker.id, nowMs).filter(isRestartable);

export const lineages = (stores: Stores, keyId: string): string[] =>
  earlierConnections(stores, stores.keys.require(keyId)).map(({ id, runId }) =>
    sharedLineageOf(id, runId ?? ''),
  );

/** Judged when the person agrees, and again when the client redeems its code. It gives the key that consented. */
function requireConsent(stores: Stores, { agent, madeWith }: Consent): StoredKey {
  const { agents, keys, nowMs } = stores;
  // guard: consent-needs-a-good-key
  requireActor(stores, { keyId: madeWith, agent: null });
  const maker = keys.require(madeWith);
  // guard: shared-key-cannot-consent
  if (maker.runId !== null)
    refuse('wrong_credential', "A shared key cannot consent. Use the agent's own key.", {
      accepted: ['agent', 'owner'],
    });
  const earlier = earlierConnections(stores, maker);
  const stopped = earlier.find(({ isStopped }) => isStopped);
  // guard: stop-bars-signing-in-again
  if (stopped) refuse('run_stopped', `${AWAITS_RESTART} It is ${stopped.id}.`, { keyId: stopped.id });
  if (earlier.length >= LIMITS.connectionsPerKey)
    refuse('limit_reached', `This key has made ${LIMITS.connectionsPerKey} connections lately. Use another.`);
  agents.requireLiving(agent, nowMs);
  keys.requireRoom(agent, 'connections', nowMs);
  return maker;
}

export function allow(stores: Stores, consent: Consent, audit: AuditContext): void {
  requireConsent(stores, consent);
  const { agent: subject, client, host, endpoint } = consent;
  stores.journal.record(audit, { details: { subject, client, host, endpoint } });
}

function end(stores: Stores, key: StoredKey, endedBy: NonNullable<Connection['endedBy']>): Renewal {
  const { keys, announce, journal, nowMs } = stores;
  const { id, agent } = key;
  if (keyStatus(key, nowMs) === 'active') {
    keys.revoke(id, nowMs);
    keys.noteEndedBy(id, endedBy);
    announce.keyRevoked(key);
    journal.record(
      { type: 'key.revoke', agent: agent ?? undefined, keyId: id },
      { outcome: 'ended', details: { revokedKeyId: id, holder: agent, label: key.label, endedBy } },
    );
  }
  return { id, expiresMs: null };
}

export function add(stores: Stores, consent: Consent, key: NewConnection): Renewal {
  const known = stores.keys.byHash(key.hash);
  // The Worker mints an id for each redemption, so the same id is only its own retry.
  // guard: code-works-once
  if (known && known.id !== key.id) return end(stores, known, 'reuse');
  if (known) return known;

  const maker = requireConsent(stores, consent);
  const { agent, client, host, endpoint } = consent;
  // guard: code-proves-its-consent
  if (!isSameSecret(key.proof, consentProof(maker.hash, agent, key.hash)))
    refuse('invalid_credential', 'That key did not consent to this.');
  const connection = JSON.stringify({ client, host, endpoint, endedBy: null } satisfies Connection);
  const expiresMs = renewedUntil(stores.nowMs);
  if (maker.agent !== null) stores.counts.add('connections', maker.agent);
  addKey(
    stores,
    { ...key, agent, label: `${client} (${host})`, device: maker.device, expiresMs, connection },
    { audit: { type: 'key.create', agent: maker.agent ?? undefined, keyId: maker.id } },
  );
  return { id: key.id, expiresMs };
}

const requireKnown = ({ keys }: Stores, hash: string): StoredKey =>
  keys.byHash(hash) ?? refuse('invalid_credential', 'The connection is not known here.');

/** `serial` is that of the token presented. The newest is replaced, and the one before it is answered as it was. */
export function refresh(stores: Stores, hash: string, serial: number): Renewal {
  const { keys, journal, nowMs } = stores;
  const key = requireKnown(stores, hash);
  // guard: refresh-needs-a-live-connection
  if (keyStatus(key, nowMs) !== 'active') refuse('invalid_credential', 'The connection has ended.');
  if (serial === key.refreshes - 1) return key;
  // guard: reused-refresh-ends-the-connection
  if (serial !== key.refreshes) return end(stores, key, 'reuse');
  const expiresMs = renewedUntil(nowMs);
  keys.noteRefresh(key.id, expiresMs);
  journal.record({ type: 'connection.refresh', agent: key.agent ?? undefined, keyId: key.id });
  return { id: key.id, expiresMs };
}

export const revoke = (stores: Stores, hash: string): Renewal =>
  end(stores, requireKnown(stores, hash), 'client');

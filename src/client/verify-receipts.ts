import canonicalize from 'canonicalize';
import { createLocalJWKSet, type JSONWebKeySet } from 'jose';
import { type Closing, type Meter, RECEIPT_TYPE, ReceiptClaims } from '../contract/tools.ts';
import { claimsReader, digestOf, type Keys } from './signed.ts';

/** The receipts of one tool call, from its first exchange on. */
export interface ReceiptTrail {
  receipts: string[];
  /** Only a closing can show that none is missing from the end. */
  closing?: Closing | null;
}

export type ReceiptsVerdict =
  | { ok: true; claims: ReceiptClaims[]; meter: Meter; closed: boolean }
  | { ok: false; /** An index into the receipts, or the closing. */ at: number | 'closing'; problem: string };

const claimsOf = claimsReader(RECEIPT_TYPE, ReceiptClaims);

const UNSIGNED = 'It is not a receipt signed by these keys.';

/** What one receipt says, or undefined unless these keys signed it. */
export const readReceipt = (receipt: string, jwks: JSONWebKeySet): Promise<ReceiptClaims | undefined> =>
  claimsOf(receipt, createLocalJWKSet(jwks));

/** Checks a call's receipts against the deployment's public keys, offline. */
export async function verifyReceipts(
  { receipts, closing }: ReceiptTrail,
  jwks: JSONWebKeySet,
): Promise<ReceiptsVerdict> {
  if (receipts.length === 0) return { ok: false, at: 0, problem: 'There is no receipt.' };
  const keys = createLocalJWKSet(jwks);
  const claims: ReceiptClaims[] = [];
  const meter = { cost: 0, bytes: 0, ms: 0 };
  for (const [at, receipt] of receipts.entries()) {
    const each = await claimsOf(receipt, keys);
    if (!each) return { ok: false, at, problem: UNSIGNED };
    if (each.method === 'closing') return { ok: false, at, problem: 'It is a closing, and not an exchange.' };
    if (each.continues !== (claims.at(-1)?.id ?? null))
      return { ok: false, at, problem: 'It continues a receipt that does not come just before it.' };
    claims.push(each);
    for (const unit of ['cost', 'bytes', 'ms'] as const) meter[unit] += each[unit];
  }
  const problem = closing && (await closingProblem(closing, claims, meter, keys));
  return problem
    ? { ok: false, at: 'closing', problem }
    : { ok: true, claims, meter, closed: Boolean(closing) };
}

async function closingProblem(
  { record, receipt }: Closing,
  claims: ReceiptClaims[],
  meter: Meter,
  keys: Keys,
): Promise<string | undefined> {
  const signed = await claimsOf(receipt, keys);
  if (signed?.method !== 'closing') return UNSIGNED;
  if (signed.recordSha256 !== (await digestOf(record))) return 'The record is not the one that was signed.';
  if (record.receipts.join() !== claims.map(({ id }) => id).join())
    return 'The record lists other receipts than these.';
  if (canonicalize(record.meter) !== canonicalize({ ...meter, partial: true }))
    return "The record's meter is not the sum of the receipts.";
  return undefined;
}

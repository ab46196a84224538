import * as z from 'zod';
import { LeaseholdError, type RefusalCode } from '../../client/index.ts';

const Faults = z.array(z.object({ field: z.string(), problem: z.string() }));
export type Fault = z.output<typeof Faults>[number];

/** The field that is at fault for a refusal which names none, such as `{ conflict: 'name' }`. */
export type Blame = Partial<Record<RefusalCode, string>>;

/** The fields that a refusal names, each by its path in the request. */
export const faultsIn = (error: unknown): Fault[] =>
  (error instanceof LeaseholdError && Faults.safeParse(error.details.fields).data) || [];

/** `constraints.maxUses` as "Max uses". */
export function labelOf(field: string): string {
  const name = field.split('.').findLast((part) => !/^\d+$/.test(part)) ?? field;
  return name.charAt(0).toUpperCase() + name.slice(1).replace(/[A-Z]/g, (big) => ` ${big.toLowerCase()}`);
}

export const sentenceOf = ({ field, problem }: Fault, label = labelOf(field)): string =>
  `${label.replace(/ \(.*\)$/, '')} ${problem.replace(/\.$/, '')}.`;

export function messageOf(error: unknown): string {
  const sentences = faultsIn(error).map((fault) => sentenceOf(fault));
  return sentences.join(' ') || (error instanceof Error ? error.message : String(error));
}

/** A form's field answers for the request's field of the same name, and for all that lies inside that. */
export const isAbout = ({ field }: Fault, name: string): boolean => `${field}.`.startsWith(`${name}.`);

/** What to write beside one field of a form, if anything. */
export function complaintAbout(
  error: unknown,
  blame: Blame,
  name: string,
  label: string,
): string | undefined {
  const fault = faultsIn(error).find((each) => isAbout(each, name));
  if (fault) return sentenceOf(fault, label);
  return error instanceof LeaseholdError && blame[error.code] === name ? error.message : undefined;
}

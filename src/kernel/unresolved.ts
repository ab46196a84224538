import { asFailure, refuse } from '../contract/refusals.ts';

const MESSAGES = {
  authority_unresolved: "The agent's authority could not be read, so nothing is allowed for now.",
  lineage_unresolved: "The turn's ancestry could not be proved in time.",
};

export type Unresolved = keyof typeof MESSAGES;

export const unresolved = (code: Unresolved): never => refuse(code, MESSAGES[code]);

/** For a check that changes nothing: state that cannot be read is never allowed, and never called revoked. */
export async function orUnresolved<T>(code: Unresolved, check: Promise<T>): Promise<T> {
  try {
    return await check;
  } catch (thrown) {
    if (asFailure(thrown).error.code === 'unavailable') unresolved(code);
    throw thrown;
  }
}

import { Refused } from '../src/contract/refusals.ts';

function describe(fault: unknown): string {
  if (fault instanceof Refused) return fault.failure.error.code;
  // A parser quotes the text that it choked on, and that may be a payload.
  if (fault instanceof SyntaxError) return fault.name;
  return fault instanceof Error ? (fault.stack ?? fault.message) : typeof fault;
}

/** The only place that writes to the log. */
export function logFault(during: string, fault: unknown): void {
  console.error(JSON.stringify({ during, fault: describe(fault) }));
}

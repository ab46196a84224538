import { refuse } from '../contract/refusals.ts';
import type { Call } from './call.ts';

/** Refuses content that copies what any of the holders has seen from an untrusted source. */
export function checkFlow(_call: Call<'turn'>, _holders: string[], _content: unknown): Promise<void> {
  return refuse('flow_ceiling_exceeded', 'A flow ceiling cannot be checked yet, so nothing passes one.');
}

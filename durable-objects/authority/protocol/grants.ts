// Grants and the ceiling.
import type { Capability } from '../../../src/contract/capabilities.ts';
import type { Grant, Withdrawal } from '../../../src/contract/grants.ts';
import type { Page } from '../../../src/contract/operation.ts';
import type { Checked, Output } from '../../../src/contract/operations.ts';
import type { By } from './access.ts';

/** The caller mints the id, so that a repeated call issues nothing more. */
export type Issue = Checked<'createGrant'> & { id: string };

/** A `viewer` is an agent, which sees only what it holds or issued. */
export interface GrantCalls {
  issue(request: Issue, by: By): Grant;
  narrow(change: Checked<'narrowGrant'>, by: By): Output<'revokeGrant'>;
  revokeGrant(order: Checked<'revokeGrant'>, by: By): Output<'revokeGrant'>;
  getGrant(id: string, viewer?: string): Output<'getGrant'>;
  listGrants(query: Checked<'listGrants'>, viewer?: string): Page<Grant>;
  /** A grant and all that was ever delegated from it. */
  findGrantTree(id: string): string[];
  /** Whether the agent has held a grant under a flow ceiling at any time since this one. */
  findFlowCeiling(agent: string, sinceMs: number): boolean;
  getCeiling(): Capability[] | null;
  setCeiling(order: Checked<'setCeiling'>, by: By): Output<'getCeiling'> & Withdrawal;
}

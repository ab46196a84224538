import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { ListedWorkspace, Workspace } from '../../src/contract/workspaces.ts';
import type { CallRules } from '../remote.ts';

export interface RegistryProtocol {
  /**
   * The jurisdiction of the first workspace: empty for none, and null before there is one, unless a `claim` sets it.
   * Only the registry outside every jurisdiction is asked, since only that one is found under any setting.
   */
  getJurisdiction(claim?: string): string | null;
  add(workspace: Workspace): void;
  /** False from the moment that its deletion begins. */
  has(id: string): boolean;
  list(query: PageQuery): Page<ListedWorkspace>;
  /** Begins or goes on with deleting a workspace, and says whether all of it is gone. */
  remove(id: string, name: string): boolean;
}

export const REGISTRY_CALLS: CallRules<RegistryProtocol> = { repeatable: ['add', 'has', 'list', 'remove'] };

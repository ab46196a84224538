import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { ListedWorkspace, Workspace } from '../../src/contract/workspaces.ts';
import type { CallRules } from '../remote.ts';

export interface RegistryProtocol {
  add(workspace: Workspace): void;
  /** False from the moment that its deletion begins. */
  has(id: string): boolean;
  list(query: PageQuery): Page<ListedWorkspace>;
  /** Begins or goes on with deleting a workspace, and says whether all of it is gone. */
  remove(id: string, name: string): boolean;
}

export const REGISTRY_CALLS: CallRules<RegistryProtocol> = { repeatable: ['add', 'has', 'list', 'remove'] };

import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { CallRules } from '../remote.ts';

export interface RegistryProtocol {
  add(workspace: Workspace): void;
  has(id: string): boolean;
  list(query: PageQuery): Page<Workspace>;
}

export const REGISTRY_CALLS: CallRules<RegistryProtocol> = { repeatable: ['add', 'has', 'list'] };

import * as z from 'zod';
import { Complete, Id, Label, Time } from './fields.ts';
import { NewKey } from './keys.ts';
import { model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OWNERS, Role } from './roles.ts';

export const Workspace = model('Workspace', { id: z.string(), name: z.string(), createdAt: Time });
export type Workspace = z.output<typeof Workspace>;

export const ListedWorkspace = Workspace.extend({ status: z.enum(['active', 'deleting']) });
export type ListedWorkspace = z.output<typeof ListedWorkspace>;

export const workspaceOperations = {
  createWorkspace: route('POST', '/v1/workspaces', {
    who: ['admin'],
    event: 'workspace.create',
    summary: 'Create a workspace and its first owner key',
    input: z.strictObject({ name: Label }),
    output: Workspace.extend({ ownerKey: z.string(), keyId: z.string() }),
    statuses: [201],
  }),
  listWorkspaces: route('GET', '/v1/workspaces', {
    who: ['admin'],
    event: 'workspace.list',
    summary: 'List the workspaces of this deployment',
    input: PageQuery,
    output: pageOf(ListedWorkspace),
  }),
  deleteWorkspace: route('DELETE', '/v1/workspaces/{id}', {
    who: ['admin'],
    event: 'workspace.delete',
    summary: 'Delete a workspace for good, with its agents, messages, files and audit log',
    input: z.strictObject({ id: Id, confirm: Label.describe("The workspace's name.") }),
    output: z.object({ complete: Complete }),
    ...TAKES_BACK,
  }),
  getWorkspace: route('GET', '/v1/workspace', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'workspace.get',
    summary: 'Show the workspace of this owner key',
    input: z.strictObject({}),
    output: Workspace.extend({ keyId: z.string(), role: Role }),
  }),
  createOwnerKey: route('POST', '/v1/workspaces/{id}/keys', {
    who: ['owner', 'admin'],
    roles: OWNERS,
    event: 'key.create',
    summary: 'Create another owner key',
    input: z.strictObject({
      id: Id,
      label: Label.optional(),
      role: Role.default('owner'),
      expiresAt: Time.optional().describe('By default, never.'),
    }),
    output: NewKey,
    statuses: [201],
  }),
};

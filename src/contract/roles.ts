import * as z from 'zod';
import { refusal, type Refusal } from './refusals.ts';

/** What an owner key may do. */
export const Role = z.enum(['viewer', 'approver', 'operator', 'owner']);
export type Role = z.output<typeof Role>;
export type Roles = readonly Role[];

/** For reading anything but a payload, a file's content, a task's outcome or a call's arguments. */
export const EVERY_ROLE: Roles = Role.options;
/** For reading and deciding approvals. */
export const APPROVERS: Roles = ['approver', 'owner'];
/** For taking back. */
export const OPERATORS: Roles = ['operator', 'owner'];
/** For giving, resuming, erasing and reading content. */
export const OWNERS: Roles = ['owner'];

/** The part of an operation's row that says which owner keys may call it. */
export interface RoleRule<Field extends string = string> {
  roles?: Roles;
  /** Takes the place of `roles` when one of these fields is given, and is not false. */
  rolesWith?: Partial<Record<Field, Roles>>;
}

/** An operation that names no role is open to none. */
export function rolesFor({ roles = [], rolesWith = {} }: RoleRule, input?: unknown): Roles {
  const fields = (input ?? {}) as Record<string, unknown>;
  return Object.entries(rolesWith).find(([field]) => fields[field])?.[1] ?? roles;
}

export function roleRefusal(role: Role, needed: Roles, what = 'This'): Refusal {
  const message = `${what} takes the role ${needed.join(' or ')}, and this key's is ${role}.`;
  return refusal('role_forbids', message, { role, needed });
}

/** Such as "owner; with dryRun, every role". */
export function rolesInWords({ roles = [], rolesWith = {} }: RoleRule): string {
  const words = (some: Roles = []): string =>
    some.length === EVERY_ROLE.length ? 'every role' : some.join(', ');
  return [
    words(roles),
    ...Object.entries(rolesWith).map(([field, some]) => `with ${field}, ${words(some)}`),
  ].join('; ');
}

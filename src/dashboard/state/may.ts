import type { Input, OperationName } from '../../client/index.ts';
import { OPERATIONS } from '../../contract/operations.ts';
import { rolesFor } from '../../contract/roles.ts';
import { useOwner } from './api.ts';

/** Whether the key that signed in may call an operation. The service decides by the same table. */
export function useMay<Name extends OperationName>(name: Name, input?: Partial<Input<Name>>): boolean {
  return rolesFor(OPERATIONS[name], input).includes(useOwner().workspace.role);
}

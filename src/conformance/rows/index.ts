import type { Row } from '../row.ts';
import { delegationRows } from './delegation.ts';
import { fileRows } from './files.ts';
import { grantRows } from './grants.ts';
import { identityRows } from './identity.ts';
import { routeRows } from './routes.ts';
import { toolRows } from './tools.ts';

export const ROWS: Row[] = [
  ...routeRows,
  ...grantRows,
  ...delegationRows,
  ...identityRows,
  ...fileRows,
  ...toolRows,
];

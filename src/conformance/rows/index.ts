import type { Row } from '../row.ts';
import { delegationRows } from './delegation.ts';
import { fileRows } from './files.ts';
import { gatewayRows } from './gateway.ts';
import { grantRows } from './grants.ts';
import { identityRows } from './identity.ts';
import { keyRows } from './keys.ts';
import { routeRows } from './routes.ts';
import { runRows } from './runs.ts';
import { toolRows } from './tools.ts';

const BY_ID = {
  ...routeRows,
  ...grantRows,
  ...delegationRows,
  ...identityRows,
  ...keyRows,
  ...fileRows,
  ...runRows,
  ...toolRows,
  ...gatewayRows,
};

export const ROWS: Row[] = Object.entries(BY_ID).map(([id, row]) => ({ id, ...row }));

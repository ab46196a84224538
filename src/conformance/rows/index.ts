import type { Row } from '../row.ts';
import { connectionRows } from './connections.ts';
import { delegationRows } from './delegation.ts';
import { fileRows } from './files.ts';
import { gatewayRows } from './gateway.ts';
import { grantRows } from './grants.ts';
import { identityRows } from './identity.ts';
import { keyRows } from './keys.ts';
import { policyRows } from './policy.ts';
import { recordRows } from './record.ts';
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
  ...connectionRows,
  ...toolRows,
  ...gatewayRows,
  ...policyRows,
  ...recordRows,
};

/** The rows whose promise turns on what becomes of a send to a named agent, which is all that A2A can say. */
// prettier-ignore
const BY_A2A = [
  'barred-pair', 'parked-then-revoked', 'dispatched-then-revoked', 'ended-collaboration', 'replayed-message',
  'grant-revoked-mid-turn', 'plain-grant-revoked', 'grant-expired-mid-turn', 'bounded-grant', 'refusal-spends-nothing',
  'smuggled-grant', 'suspend', 'halt', 'erased-lineage', 'run-mail-recalled', 'shared-key', 'forget-with-recall',
  'flow-ceiling',
];
const NOT_BY_A2A = {
  a2a: 'A2A has a form only for a message to a named agent, and this row turns on something else.',
};

export const ROWS: Row[] = Object.entries(BY_ID).map(([id, row]) => ({
  id,
  ...row,
  inexpressible: { ...row.inexpressible, ...(!BY_A2A.includes(id) && NOT_BY_A2A) },
}));

// Judges a history by the documented rules. Nothing in this folder imports the product, or the rest of the simulation.
import { auditInvariants } from './audit.mjs';
import { connectionInvariants } from './connections.mjs';
import { credentialInvariants } from './credentials.mjs';
import { deletionInvariants } from './deletion.mjs';
import { Facts } from './facts.mjs';
import { flightInvariants } from './flights.mjs';
import { grantInvariants } from './grants.mjs';
import { lineageInvariants } from './lineage.mjs';
import { livenessInvariants } from './liveness.mjs';
import { outcomeInvariants } from './outcomes.mjs';
import { policyInvariants } from './policy.mjs';
import { roleInvariants } from './roles.mjs';
import { routeInvariants } from './routes.mjs';
import { runInvariants } from './runs.mjs';
import { toolInvariants } from './tools.mjs';

/** Each is named by the sentence that it holds to be true, and yields every case against it. */
export const INVARIANTS = {
  ...routeInvariants,
  ...credentialInvariants,
  ...connectionInvariants,
  ...roleInvariants,
  ...grantInvariants,
  ...lineageInvariants,
  ...toolInvariants,
  ...flightInvariants,
  ...policyInvariants,
  ...runInvariants,
  ...outcomeInvariants,
  ...livenessInvariants,
  ...deletionInvariants,
  ...auditInvariants,
};

export const RUN_ENDS = 'every request is answered, and the run comes to its end';

/** The violations in a history, each as `{invariant, evidence}`. */
export function check(history, invariants = Object.keys(INVARIANTS)) {
  if (history.broken) return [{ invariant: RUN_ENDS, evidence: history.broken }];
  const facts = new Facts(history);
  return invariants.flatMap((invariant) =>
    Array.from(INVARIANTS[invariant](facts), (evidence) => ({ invariant, evidence })),
  );
}

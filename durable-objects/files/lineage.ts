/** The turns whose captures a turn answers for. */
export interface Lineage {
  /** Turns that `Files` must have on record. If one is missing, the lineage cannot be proved. */
  kept: string[];
  /** Turns that have read nothing as far as their own agent knows, and so need not be on record yet. */
  fresh: string[];
}

/** A turn that is about to be handed file content. */
export interface Reader {
  turnId: string;
  agent: string;
  expiresMs: number;
  /** Whether it has read before, and so must be on record already. */
  captured: boolean;
}

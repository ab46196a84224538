import type { Face } from './drivers/driver.ts';
import type { Fixture } from './fixture.ts';

/** One promise of the product, written once for every way in. */
export interface Row {
  id: string;
  promise: string;
  /** What succeeds first, to show that a refusal is for the reason given. */
  control: string;
  expected: string;
  /** The faces that have no way to try it, and why. */
  inexpressible?: Partial<Record<Face, string>>;
  needsUpstream?: true;
  /** Sets up and runs the control, yields once, and then checks the promise. It throws to fail. */
  run(fixture: Fixture): AsyncGenerator<void, void>;
}

/** Rows by their ids. */
export type Rows = Record<string, Omit<Row, 'id'>>;

export interface RowResult {
  id: string;
  face: Face;
  promise: string;
  status: 'holds' | 'fails' | 'skipped' | 'inexpressible';
  /** Where it failed. A failed control, or an outage that lasted, says nothing about the promise. */
  stage?: 'control' | 'promise' | 'outage';
  detail?: string;
}

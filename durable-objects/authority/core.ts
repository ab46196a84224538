import type { Result } from '../../src/contract/refusals.ts';
import type { Objects } from '../objects.ts';
import type { Served } from '../remote.ts';
import type { Outbox } from '../storage/outbox.ts';
import type { Work } from '../storage/stored-object.ts';
import type { By } from './protocol.ts';
import type { AuthorityStores, Stores } from './stores.ts';

/** The rules of one kind of change. It runs in a transaction, and may refuse. */
export type Change<Order, T = void> = (stores: Stores, order: Order, by: By) => T;

/** What the authority's calls are made of. */
export interface Core {
  objects: Objects;
  stores: AuthorityStores;
  outbox: Pick<Outbox<unknown>, 'deliverUnder'>;
  read<T>(...given: Work<AuthorityStores, T>): Result<T>;
  transaction<T>(...given: Work<AuthorityStores, T>): Result<T>;
  /** The actor is checked again in the transaction that acts for it. */
  change<Order, T>(change: Change<Order, T>, order: Order, by: By): Result<T>;
  /** Answers once the change's announcements have been tried, and says whether all have arrived. */
  announced<Changed, T>(
    topic: string | string[],
    change: Result<Changed>,
    answer: (stores: Stores, complete: boolean, changed: Changed) => T,
  ): Promise<Result<T>>;
}

/** Some of the authority's calls, each as a function of its core. */
export type Answering<Calls> = {
  [Name in keyof Calls]: Served<Calls>[Name] extends (...args: infer Args) => infer Answer
    ? (core: Core, ...args: Args) => Answer
    : never;
};

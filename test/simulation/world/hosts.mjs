import { DurableObject } from 'cloudflare:workers';

/** Every object of a local Worker lives in one isolate, so the driver and the hosts can meet here. */
const arrivals = new Map();

/**
 * A context in which things can be run from outside it. The runtime continues a promise in the context that made it, and
 * passes one between contexts only when it has nothing else to do. So whatever ran before a task has run its course.
 */
export class Seat {
  #wake;

  /** Runs each task that it is given, in the caller's own context, until it is given none. */
  async serve(state) {
    let task = () => undefined;
    while (task) {
      // `new Promise` loses its context once V8 has optimized the caller.
      const { promise, resolve } = Promise.withResolvers();
      this.#wake = resolve;
      task(this, state);
      task = await promise;
    }
  }

  give(task) {
    this.#wake(task);
  }
}

/** A real Durable Object that lends its SQLite storage and its context to one object of the product for one run. */
export class Host extends DurableObject {
  async serve(slot) {
    const seat = new Seat();
    const served = seat.serve(this.ctx);
    arrivals.get(slot)(seat);
    await served;
    await this.ctx.storage.deleteAll();
  }
}

/** Gives a host's seat, and a function that empties its storage, ready for the next run. */
export async function takeHost(namespace, slot) {
  const { promise, resolve } = Promise.withResolvers();
  arrivals.set(slot, resolve);
  const served = namespace.getByName(String(slot)).serve(slot);
  const seat = await promise;
  return { seat, leave: () => (seat.give(), served) };
}

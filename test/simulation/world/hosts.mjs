import { DurableObject } from 'cloudflare:workers';

/** Every object of a local Worker lives in one isolate, so the driver and the hosts can meet here. */
const arrivals = new Map();

/**
 * Gives away the means to settle a promise. Whoever uses it, the runtime continues in the context that made the promise.
 * That does not hold for `new Promise` once V8 has optimized the caller.
 */
function expectFrom(give) {
  const { promise, resolve } = Promise.withResolvers();
  give(resolve);
  return promise;
}

/**
 * A real Durable Object that lends its SQLite storage and its context to one object of the product for one run.
 * It does nothing until the driver hands it a step, so the driver alone decides what happens next.
 */
export class Host extends DurableObject {
  async serve(slot) {
    let done = arrivals.get(slot);
    for (let step; done;) {
      ({ step, done } = await expectFrom(done));
      step?.(this.ctx);
    }
    await this.ctx.storage.deleteAll();
  }
}

/** The driver's handle on a host. */
export class Seat {
  #handOver;
  #served;

  static async take(namespace, slot) {
    const seat = new Seat();
    seat.#handOver = await expectFrom((resolve) => {
      arrivals.set(slot, resolve);
      seat.#served = namespace.getByName(String(slot)).serve(slot);
    });
    return seat;
  }

  /** The runtime passes a promise between objects only when it has nothing else to do, so the step has run its course. */
  async run(step) {
    let thrown;
    const guarded = (state) => {
      try {
        step(state);
      } catch (fault) {
        thrown = fault;
      }
    };
    this.#handOver = await expectFrom((done) => this.#handOver({ step: guarded, done }));
    if (thrown) throw thrown;
  }

  /** Empties the storage, ready for the next run. */
  async leave() {
    this.#handOver({});
    await this.#served;
  }
}

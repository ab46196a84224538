import { Seat } from './hosts.mjs';

const START_MS = Date.UTC(2030, 0, 1);

/**
 * The virtual clock and all that is due on it. One step runs at a time, in the host of its place, and takes one
 * millisecond. So no two steps share a time, and the product's own timestamps say which came first.
 */
export class Timeline {
  nowMs = START_MS;
  steps = 0;
  /** Where the step under way is running. */
  place;
  /** The latest first. */
  #due = [];
  #seats = new Map();
  #namespace;

  constructor(namespace) {
    this.#namespace = namespace;
  }

  /** The step is skipped if `isWanted` says no when its time comes. */
  after(delayMs, place, step, isWanted = () => true) {
    const event = { atMs: this.nowMs + delayMs, place, step, isWanted };
    let [low, high] = [0, this.#due.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#due[middle].atMs > event.atMs) low = middle + 1;
      else high = middle;
    }
    this.#due.splice(low, 0, event);
    return event;
  }

  cancel(event) {
    const index = this.#due.lastIndexOf(event);
    if (index >= 0) this.#due.splice(index, 1);
  }

  /** A timer of whichever place is running. It dies with that instance. */
  setTimer(callback, delayMs = 0) {
    const { place } = this;
    const { life } = place;
    return this.after(
      delayMs,
      place,
      () => callback(),
      () => place.life === life,
    );
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.setTimer(resolve, delayMs));
  }

  async runUntil(isOver, mostSteps) {
    while (!isOver()) {
      const event = this.#due.pop();
      if (!event) throw new Error('a request is waiting, and nothing is left that could answer it');
      if (!event.isWanted()) continue;
      if (++this.steps > mostSteps) throw new Error(`still busy after ${mostSteps} steps`);
      this.nowMs = Math.max(this.nowMs + 1, event.atMs);
      this.place = event.place;
      if (!this.#seats.has(this.place))
        this.#seats.set(this.place, await Seat.take(this.#namespace, this.#seats.size));
      await this.#seats.get(this.place).run(event.step);
    }
  }

  async close() {
    await Promise.all(Array.from(this.#seats.values(), (seat) => seat.leave()));
  }
}

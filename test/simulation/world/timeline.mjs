import { Seat, takeHost } from './hosts.mjs';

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
  #hosts = new Map();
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

  /** Each host passes the turn straight to the next, since a hand-over costs as much as many a step. */
  async runUntil(isOver, mostSteps) {
    const driver = new Seat();
    const over = driver.serve();
    let thrown;
    const seatOf = (event) => this.#hosts.get(event?.place)?.seat ?? driver;
    const take = async (seat, state) => {
      try {
        const event = this.#peek();
        if (thrown || isOver()) return seat === driver ? driver.give() : driver.give(take);
        if (!event) throw new Error('a request is waiting, and nothing is left that could answer it');
        if (seat !== seatOf(event)) return seatOf(event).give(take);
        if (seat === driver) {
          this.#hosts.set(event.place, await takeHost(this.#namespace, this.#hosts.size));
          return seatOf(event).give(take);
        }
        if (++this.steps > mostSteps) throw new Error(`still busy after ${mostSteps} steps`);
        this.#due.pop();
        this.nowMs = Math.max(this.nowMs + 1, event.atMs);
        this.place = event.place;
        event.step(state);
        // What the step began may yet add an earlier event, so this is a guess, which whoever is given the turn checks.
        const guess = seatOf(this.#peek());
        (guess === seat ? driver : guess).give(take);
      } catch (fault) {
        thrown = fault;
        take(seat);
      }
    };
    driver.give(take);
    await over;
    if (thrown) throw thrown;
  }

  async close() {
    await Promise.all(Array.from(this.#hosts.values(), (host) => host.leave()));
  }

  #peek() {
    while (this.#due.at(-1)?.isWanted() === false) this.#due.pop();
    return this.#due.at(-1);
  }
}

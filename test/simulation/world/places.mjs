import { Wire } from './wire.mjs';

const override = (target, members) => {
  for (const [name, value] of Object.entries(members))
    Object.defineProperty(target, name, { value, configurable: true });
};

/** One object of the product: its instance, if it has one just now, and what outlives an instance. */
export class Place {
  /** Rises whenever the instance is lost. Timers and answers that were meant for an earlier one are dropped. */
  life = 0;
  /** For each call being served, how to tell its caller that it broke off. */
  serving = new Set();
  wires = [];
  #instance;
  #alarm;
  #isRinging = false;
  #network;
  #Class;

  constructor(network, Class, name) {
    this.#network = network;
    this.#Class = Class;
    this.name = name;
  }

  /** The storage is the host's own. Only the name, the alarm and the sockets are the simulator's. */
  instance(state) {
    if (this.#instance) return this.#instance;
    override(state, {
      id: { name: this.name },
      waitUntil: (promise) => promise.catch((fault) => this.#network.crashed(fault)),
      acceptWebSocket: (socket) => this.wires.push(new Wire(this.#network, this, socket)),
      getWebSockets: () => this.wires.filter((wire) => wire.isOpen).map((wire) => wire.socket),
    });
    override(state.storage, {
      setAlarm: async (atMs) => this.#setAlarm(Number(atMs)),
      deleteAlarm: async () => this.#network.timeline.cancel(this.#alarm),
    });
    return (this.#instance = new this.#Class(state, this.#network.envOf(this)));
  }

  /** Memory goes and storage stays. Calls that it had sent may still arrive. */
  abort({ keepSockets }) {
    this.life++;
    this.#instance = undefined;
    for (const breakOff of this.serving) breakOff();
    this.serving.clear();
    if (!keepSockets) for (const wire of this.wires.splice(0)) wire.cut();
    // The platform runs an alarm again if its handler did not finish.
    if (this.#isRinging) this.#setAlarm(Date.now() + 2000);
    this.#isRinging = false;
  }

  #setAlarm(atMs) {
    const { timeline, faults } = this.#network;
    const lateMs = faults.strikes('lateAlarm') ? faults.random.spread(10, 60_000) : 0;
    timeline.cancel(this.#alarm);
    this.#alarm = timeline.after(Math.max(0, atMs - Date.now()) + lateMs, this, (state) => this.#ring(state));
  }

  #ring(state) {
    const { timeline, faults } = this.#network;
    const again = (delayMs) => timeline.after(delayMs, this, () => this.#ring(state));
    // Alarms never overlap.
    if (this.#isRinging) return again(1000);
    if (faults.strikes('repeatedAlarm')) again(faults.random.spread(1, 5000));
    this.#isRinging = true;
    this.instance(state)
      .alarm()
      .catch((fault) => this.#network.crashed(fault))
      .finally(() => (this.#isRinging = false));
  }
}

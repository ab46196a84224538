const KINDS = [
  'drop',
  'repeat',
  'delay',
  'lostAnswer',
  'abort',
  'outage',
  'lateAlarm',
  'repeatedAlarm',
  'lostSession',
  'lostStop',
];

/** Each run has weather of its own: some kinds of fault are absent, and others rare or common. */
export class Faults {
  /** How often each kind has struck. */
  counts = {};
  #rates = {};
  #chosen;

  constructor(random) {
    this.random = random;
    this.#chosen = Object.fromEntries(KINDS.map((kind) => [kind, random.pick([0, 0.003, 0.01, 0.04])]));
    this.#chosen.outage /= 20;
    // Stops are few, and matter most when some objects have heard and others have not.
    this.#chosen.lostStop = random.pick([0, 0.1, 0.3]);
    this.#chosen.lateAlarm *= 5;
    this.#chosen.repeatedAlarm *= 5;
  }

  start(rates = this.#chosen) {
    this.#rates = rates;
  }

  stop() {
    this.#rates = {};
  }

  strikes(kind) {
    if (!this.#rates[kind] || !this.random.chance(this.#rates[kind])) return false;
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    return true;
  }

  /** Even a healthy network reorders calls. A delay can outlast every deadline in the product. */
  latencyMs() {
    return this.strikes('delay') ? this.random.spread(50, 40_000) : this.random.spread(1, 40);
  }
}

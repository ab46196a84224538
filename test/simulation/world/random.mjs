/** A seeded stream of choices (sfc32). Streams with different names are independent. */
export class Random {
  #state;

  constructor(seed, name) {
    const salt = [...name].reduce((sum, letter) => Math.imul(sum, 31) + letter.charCodeAt(0), 0);
    this.#state = Uint32Array.of(0x9e3779b9, seed, salt, 1);
    for (let round = 0; round < 20; round++) this.word();
  }

  word() {
    const state = this.#state;
    const word = (state[0] + state[1] + state[3]++) >>> 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + word;
    return word;
  }

  fraction() {
    return this.word() / 2 ** 32;
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  /** Both ends are included. */
  between(least, most) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  /** Like `between`, with every order of magnitude as likely as the next. */
  spread(least, most) {
    return Math.round(least * (most / least) ** this.fraction());
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** Favours the end of the list, so that operations meet on the same few things. */
  recent(items) {
    return items[items.length - 1 - Math.floor(this.fraction() ** 3 * items.length)];
  }

  /** A key of the object, as likely as its value is large. */
  weighted(weights) {
    const entries = Object.entries(weights);
    let left = this.fraction() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    return entries.find(([, weight]) => (left -= weight) < 0)[0];
  }

  maybe(probability, value) {
    return this.chance(probability) ? value : undefined;
  }

  uuid() {
    const hex = Array.from({ length: 4 }, () => this.word().toString(16).padStart(8, '0')).join('');
    return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  }
}

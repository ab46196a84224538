/** Requests that wait for something to change. With none waiting there is no timer, and the object can hibernate. */
export class Waiters {
  readonly #topics = new Map<(woken: boolean) => void, string>();

  /** True if it was woken, and false if the time ran out. */
  wait(ms: number, topic = ''): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (woken: boolean): void => {
        clearTimeout(timer);
        this.#topics.delete(finish);
        resolve(woken);
      };
      const timer = setTimeout(() => finish(false), ms);
      this.#topics.set(finish, topic);
    });
  }

  /** Wakes those that wait on these topics, or everyone. */
  wake(topics?: ReadonlySet<string>): void {
    for (const [finish, topic] of this.#topics) if (!topics || topics.has(topic)) finish(true);
  }
}

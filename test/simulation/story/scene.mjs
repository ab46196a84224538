const KINDS =
  'agents keys turns pauses grants sessions collaborations devices sockets sent received tasks findings'.split(
    ' ',
  );

/** How often an operation picks something that it knows to have ended. */
const STALE = 0.03;

/**
 * What the generator has learned from answers. It only steers: it keeps most operations plausible, so that they get
 * deep into the product. It is often out of date, and the checker never sees it.
 */
export class Scene {
  admin;
  owner;
  /** The agents that have lately been refused for want of a grant. */
  wanting = new Set();
  hasCeiling = false;
  #counter = 0;
  #underWay = new Set();

  constructor(caller, random) {
    this.caller = caller;
    this.random = random;
    for (const kind of KINDS) this[kind] = [];
  }

  call(name, holder, input) {
    return this.caller.call(name, holder, input);
  }

  sleep(delayMs) {
    return this.caller.timeline.sleep(delayMs);
  }

  /** A name that nothing else in the run has. */
  name(prefix) {
    return `${prefix}${++this.#counter}`;
  }

  /** A time from two seconds to an hour ahead. */
  soon() {
    return new Date(Date.now() + this.random.spread(2000, 3_600_000)).toISOString();
  }

  /** One of these, and now and then one that has ended. */
  some(things, isSuitable = () => true) {
    const wantsStale = this.random.chance(STALE);
    const isLive = ({ ended, expiresAt }) => !ended && !(Date.parse(expiresAt) <= Date.now());
    const suitable = things.filter((thing) => (wantsStale || isLive(thing)) && isSuitable(thing));
    return wantsStale ? this.random.recent(suitable) : this.random.pick(suitable);
  }

  /** Marks things as ended. */
  end(things, isEnded) {
    for (const thing of things) thing.ended ||= isEnded(thing);
  }

  endKey(id) {
    this.end([...this.keys, ...this.turns, ...this.devices], ({ by }) => by.keyId === id);
  }

  endFamily(id) {
    this.end(this.agents, (agent) => isInFamily(agent.id, id));
    this.end(this.grants, ({ subject }) => isInFamily(subject, id));
    this.end(this.sessions, ({ from, to }) => isInFamily(from, id) || isInFamily(to, id));
    this.end([...this.turns, ...this.devices], ({ by }) => isInFamily(by.agent, id));
    this.end(this.received, ({ device }) => isInFamily(device.by.agent, id));
  }

  /** Calls with a credential, and gives up on it if it turns out to be dead. */
  async use(name, holder, input) {
    const answer = await this.call(name, holder, input);
    // A turn that cannot be opened because of what it names says nothing of its key.
    const kinds =
      (input?.cause ?? input?.parentId ?? input?.resume) ? ['credential'] : ['credential', 'lineage'];
    if (kinds.includes(answer.body.error?.kind)) holder.ended = true;
    if (['no_matching_grant', 'outside_ceiling'].includes(answer.code) && !holder.grant)
      this.wanting.add(holder.by.agent);
    return answer;
  }

  /** Lets an action run beside the others. */
  start(action, delayMs = 0) {
    const running = this.sleep(delayMs).then(action);
    this.#underWay.add(running);
    running.then(
      () => this.#underWay.delete(running),
      () => undefined,
    );
  }

  async allFinished() {
    while (this.#underWay.size > 0) await Promise.all(this.#underWay);
  }

  /** Takes something back while `probe` tries to use it: just before, during, and straight after each answer. */
  async race(takeBack, probe) {
    const { random } = this;
    for (let left = random.between(0, 3); left > 0; left--) this.start(probe, random.between(0, 150));
    await this.sleep(random.between(0, 60));
    for (let tries = 0; ; tries++) {
      const answer = await takeBack();
      if (answer.ok) for (let left = random.between(1, 2); left > 0; left--) this.start(probe);
      const isUnfinished = answer.body.complete === false || answer.body.error?.kind === 'unavailable';
      if (!isUnfinished || tries === 3 || random.chance(0.3)) return answer;
      await this.sleep(random.spread(1, 3000));
    }
  }
}

export const isInFamily = (agent, founder) => agent === founder || agent.startsWith(`${founder}.`);

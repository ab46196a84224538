/* global WebSocketPair */
import { DurableObject } from 'cloudflare:workers';
import * as product from '../../../src/index.ts';
import { Place } from './places.mjs';

/** Each class of objects, with the name of its binding. */
const CLASSES = Object.keys(product)
  .filter((kind) => product[kind].prototype instanceof DurableObject)
  .map((kind) => ({ kind, binding: kind.toUpperCase() }));

export const VARIABLES = {
  ADMIN_KEY: 'the-admin-key-of-the-simulation-0123456789',
  SIGNING_SECRET: 'the-signing-secret-of-the-simulation-0123456789',
  ALLOW_LOOPBACK_UPSTREAMS: 'true',
};

/** Filling in a copy is faster than adding to one. */
const BLANK_ENV = { ...VARIABLES, ...Object.fromEntries(CLASSES.map(({ binding }) => [binding, null])) };

/** The platform marks some faults as worth a retry, and of those some as not worth one now. */
function injected(what, { random }) {
  // Its stack would say nothing, and is slow to make.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const fault = new Error(`injected: ${what}`);
  Error.stackTraceLimit = stackTraceLimit;
  return Object.assign(fault, { retryable: random.chance(0.5), overloaded: random.chance(0.2) });
}

const isPrimitive = (value) => typeof value !== 'object' && typeof value !== 'function';

/** What RPC does to a value. Plain data is copied by hand, which is several times as fast. */
function copyOf(value) {
  if (isPrimitive(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  if (value?.constructor !== Object) return value && structuredClone(value);
  const copy = { ...value };
  for (const name in copy) if (!isPrimitive(copy[name])) copy[name] = copyOf(copy[name]);
  return copy;
}

/** Stands where the namespaces stand in `env`, and carries every call on the timeline. */
export class Network {
  /** The Worker, and the callers outside it. It is never aborted. */
  worker = { life: 0 };
  #places = new Map();
  #downUntilMs = new Map();
  #wires = new WeakMap();

  constructor(timeline, faults, log) {
    this.timeline = timeline;
    this.faults = faults;
    this.crashed = (fault) => log(`uncaught ${fault?.stack ?? fault}`);
  }

  /** `trace` learns whether a fault touched the calls made through this `env`, and when the last of them landed. */
  envOf(caller, trace = {}) {
    const stub = {
      get:
        (place, method) =>
        (...args) =>
          this.#call({ caller, place, method, args, trace }),
    };
    const env = { ...BLANK_ENV };
    for (const { kind, binding } of CLASSES)
      env[binding] = { getByName: (name) => new Proxy(this.#placeOf(kind, name), stub) };
    return env;
  }

  /** One request to the Worker's routes. */
  fetch(request, trace) {
    const context = { waitUntil: (promise) => promise.catch(this.crashed) };
    return product.default.fetch(request, this.envOf(this.worker, trace), context);
  }

  wireOf(response) {
    return this.#wires.get(response.webSocket);
  }

  /** The class and name of each object whose storage holds anything. */
  async findStored() {
    const look = ([key, place]) =>
      new Promise((resolve) =>
        this.timeline.after(0, place, ({ storage }) => {
          const tables = storage.sql
            .exec("SELECT 1 FROM sqlite_master WHERE name NOT GLOB '_cf_*'")
            .toArray();
          const isStored = tables.length > 0 || [...storage.kv.list()].length > 0;
          this.timeline.after(0, this.worker, () => resolve(isStored ? key : []));
        }),
      );
    return (await Promise.all(Array.from(this.#places, look))).flat();
  }

  #placeOf(kind, name) {
    const key = `${kind} ${name}`;
    let place = this.#places.get(key);
    if (!place) this.#places.set(key, (place = new Place(this, product[kind], name)));
    return place;
  }

  #call({ caller, place, method, args, trace }) {
    const { timeline, faults } = this;
    const { life } = caller;
    const travelMs = () => {
      const ms = faults.latencyMs();
      if (ms > 1000) trace.faulted = true;
      return ms;
    };
    // RPC copies its arguments as the call is made.
    const sent = copyOf(args);
    return new Promise((resolve, reject) => {
      const answer = (step, waitMs = 0) =>
        timeline.after(waitMs + travelMs(), caller, step, () => caller.life === life);
      const fail = (fault) => {
        trace.faulted = true;
        answer(() => reject(fault));
      };
      const isLostStop = method === 'stopRun' && caller !== this.worker && faults.strikes('lostStop');
      if (isLostStop || faults.strikes('drop') || this.#isDown(place))
        return fail(injected('the call was dropped', faults));

      timeline.after(travelMs(), place, (state) => {
        trace.landedMs = Date.now();
        let waitMs = 0;
        if (method !== 'fetch' && faults.strikes('repeat')) {
          const copy = copyOf(sent);
          const delayMs = faults.random.spread(1, caller === this.worker ? 200 : 120_000);
          // An object's call may come again at any time. The Worker's comes again before its request is answered.
          if (caller === this.worker) waitMs = delayMs;
          timeline.after(delayMs, place, () => {
            trace.landedMs = Date.now();
            this.#serve(place, state, method, copy).catch(this.crashed);
          });
        }
        const breakOff = () => fail(injected('the object was aborted', faults));
        place.serving.add(breakOff);
        this.#serve(place, state, method, sent)
          .then(
            (open) =>
              faults.strikes('lostAnswer')
                ? fail(injected('the answer was lost', faults))
                : answer(() => resolve(open()), waitMs),
            fail,
          )
          .finally(() => place.serving.delete(breakOff));
        if (faults.strikes('abort')) {
          const keepSockets = faults.random.chance(0.5);
          timeline.after(faults.random.between(0, 60), place, () => place.abort({ keepSockets }));
        }
      });
    });
  }

  /** Gives a function that makes the caller's own copy of the answer. */
  async #serve(place, state, method, args) {
    const instance = place.instance(state);
    if (method !== 'fetch') {
      const value = copyOf(await instance[method](...args));
      return () => value;
    }
    const response = await instance.fetch(new Request(...args));
    if (!response.webSocket) {
      const text = await response.text();
      return () => new Response(text);
    }
    const wire = place.wires.at(-1);
    return () => {
      const { 0: webSocket } = new WebSocketPair();
      this.#wires.set(webSocket, wire);
      return { webSocket };
    };
  }

  /** In an outage every call to one object fails, for long enough that retries back off. */
  #isDown(place) {
    const { faults } = this;
    if (faults.strikes('outage'))
      this.#downUntilMs.set(place, Date.now() + faults.random.spread(500, 20_000));
    return Date.now() < (this.#downUntilMs.get(place) ?? 0);
  }
}

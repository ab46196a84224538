/* global scheduler */
// Everything that could differ between two runs of a seed. It is imported before the product, which may keep references.
import { JsonResponse } from './http.mjs';

let run;

/** From now on time, chance, the log and the internet are this run's. */
export function takeOver(next) {
  run = next;
}

const replace = (target, name, value) => Object.defineProperty(target, name, { value, configurable: true });

const RealDate = Date;
const now = () => run?.timeline.nowMs ?? 0;
function VirtualDate(...args) {
  return args.length > 0 ? new RealDate(...args) : new RealDate(now());
}
const { prototype, parse, UTC } = RealDate;
globalThis.Date = Object.assign(VirtualDate, { prototype, parse, UTC, now });
replace(performance, 'now', now);

replace(globalThis, 'setTimeout', (callback, delayMs) => run.timeline.setTimer(callback, delayMs));
replace(globalThis, 'clearTimeout', (timer) => timer && run.timeline.cancel(timer));
replace(globalThis, 'setInterval', (callback, everyMs) => {
  const interval = {};
  const again = () => (interval.timer = setTimeout(() => (again(), callback()), everyMs));
  again();
  return interval;
});
replace(globalThis, 'clearInterval', (interval) => clearTimeout(interval?.timer));
replace(scheduler, 'wait', (delayMs) => run.timeline.sleep(delayMs));
replace(AbortSignal, 'timeout', (delayMs) => {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new DOMException('The operation timed out.', 'TimeoutError')), delayMs);
  return controller.signal;
});

replace(Math, 'random', () => run?.noise.fraction() ?? 0);
replace(crypto, 'randomUUID', () => run.ids.uuid());
replace(crypto, 'getRandomValues', (array) => {
  for (let index = 0; index < array.length; index++) array[index] = run.ids.word();
  return array;
});

replace(Response, 'json', (value, init) => new JsonResponse(value, init));
replace(console, 'error', (...parts) => run.log(parts.join(' ')));
replace(globalThis, 'fetch', (url, init) => run.upstream.fetch(url, init));

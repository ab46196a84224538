// The real Worker, with counters around its database reads, alarms and timers. Only the benchmark runs this.
import { Database } from '../../durable-objects/storage/database.ts';
import { Schedule } from '../../durable-objects/storage/schedule.ts';
import app from '../../src/index.ts';

export * from '../../src/index.ts';

const probe = { mostBytesAtOnce: 0, opened: 0, rings: 0 };
const timers = new Set();

// "At once" is everything read with no await between, since all of it may be in memory together.
// Every other way of reading goes through one of these two.
let bytes = 0;
for (const method of ['all', 'batch']) {
  const read = Database.prototype[method];
  Database.prototype[method] = function (...args) {
    const rows = read.apply(this, args);
    if (bytes === 0) queueMicrotask(() => (bytes = 0));
    bytes += JSON.stringify(rows).length;
    probe.mostBytesAtOnce = Math.max(probe.mostBytesAtOnce, bytes);
    if (args[0] === 'SELECT version FROM schema_versions WHERE name = ?' && args[1] === 'storage')
      probe.opened++;
    return rows;
  };
}

const { runDueJobs } = Schedule.prototype;
Schedule.prototype.runDueJobs = function () {
  probe.rings++;
  return runDueJobs.call(this);
};

const [start, stop] = [setTimeout, clearTimeout];
globalThis.setTimeout = (run, ms) => {
  const timer = start(() => (timers.delete(timer), run()), ms);
  timers.add(timer);
  return timer;
};
globalThis.clearTimeout = (timer) => (timers.delete(timer), stop(timer));

export default {
  fetch(request, env, ctx) {
    if (!request.url.endsWith('/probe')) return app.fetch(request, env, ctx);
    const answer = Response.json({ ...probe, timers: timers.size });
    Object.assign(probe, { mostBytesAtOnce: 0, opened: 0, rings: 0 });
    return answer;
  },
};

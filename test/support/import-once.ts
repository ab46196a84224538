// Before every call to an object, the Workers pool imports the Worker again, to see whether its source has changed.
// That is two round trips to Vite, which cost many times what the call does. Within one test file, once is enough.
import * as worker from '../../src/index.ts';

const runner = (globalThis as any).__vitest_mocker__.moduleRunner;
const load = runner.import.bind(runner);

runner.import = async (path: string) => {
  if (!path.endsWith('/src/index.ts')) return load(path);
  // A run of calls that never waits would starve the runtime's timers, and with them every alarm.
  await scheduler.wait(0);
  return worker;
};

#!/usr/bin/env node
import { codeOf, EXIT } from './failure.ts';
import { run } from './program.ts';

const STOP_WITHIN_MS = 10_000;

function stopSignal(): AbortSignal {
  const stop = new AbortController();
  const onSignal = (): void => {
    stop.abort();
    setTimeout(() => process.exit(EXIT.failed.status), STOP_WITHIN_MS).unref();
  };
  // Miniflare's own listeners would exit at once, before the command has tidied up.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(name).on(name, onSignal);
  return stop.signal;
}

// A reader such as `head` has seen enough.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
  process.exit();
});

process.exitCode = await run(process.argv.slice(2), {
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  stderr: process.stderr,
  env: process.env,
  cwd: process.cwd(),
  packageRoot: new URL('..', import.meta.url),
  stopSignal,
});

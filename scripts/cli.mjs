// Builds the command line and runs it, for `npm start` and its kin.
import { stop } from 'esbuild';
import './build.mjs';

await stop();

// npm passes a signal to its shell, which may die without passing it on and leave the port held.
const shell = process.ppid;
const watch = setInterval(() => {
  if (process.ppid === shell) return;
  clearInterval(watch);
  process.kill(process.pid, 'SIGTERM');
}, 500).unref();

await import('../dist/cli.js');

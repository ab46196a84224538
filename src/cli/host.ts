import { readFileSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';

/** All that a command knows of the process that runs it. */
export interface Host {
  stdin: Readable;
  stdout: Writable & { isTTY?: boolean };
  stderr: Writable & { isTTY?: boolean };
  env: Record<string, string | undefined>;
  cwd: string;
  /** The folder of Leasehold's own `package.json`. */
  packageRoot: URL;
  /** Takes over Ctrl-C and `kill`, for a command that runs until it is told to stop. */
  stopSignal(): AbortSignal;
}

type PackageJson = { version: string };

export const packageOf = ({ packageRoot }: Host): PackageJson =>
  JSON.parse(readFileSync(new URL('package.json', packageRoot), 'utf8')) as PackageJson;

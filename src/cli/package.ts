import { readFileSync } from 'node:fs';
import type { Host } from './host.ts';

interface Manifest {
  version: string;
  devDependencies: { wrangler: string };
}

/** Leasehold's own `package.json`. */
export const packageOf = ({ packageRoot }: Host): Manifest =>
  JSON.parse(readFileSync(new URL('package.json', packageRoot), 'utf8')) as Manifest;

import { readFileSync } from 'node:fs';
import type { Host } from './host.ts';

interface PackageJson {
  version: string;
  devDependencies: { wrangler: string };
}

/** Leasehold's own. */
export const packageOf = ({ packageRoot }: Host): PackageJson =>
  JSON.parse(readFileSync(new URL('package.json', packageRoot), 'utf8')) as PackageJson;

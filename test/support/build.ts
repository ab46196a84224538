import { execFileSync } from 'node:child_process';

/** Tests that start a real server run the built bundle. */
export default function build() {
  execFileSync(process.execPath, ['scripts/build.mjs'], { stdio: 'inherit' });
}

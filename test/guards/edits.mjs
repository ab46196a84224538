import { readFileSync } from 'node:fs';
import { relative, sep } from 'node:path';

/** The files that a guard is in, as they read without it. It throws unless each edit matches exactly once. */
export function withoutGuard({ name, edits }) {
  const files = new Map();
  for (const [file, text, replacement] of edits) {
    const parts = (files.get(file) ?? readFileSync(file, 'utf8')).split(text);
    if (parts.length !== 2) throw new Error(`${name}: ${file} has ${parts.length - 1} matches for: ${text}`);
    files.set(file, parts.join(replacement));
  }
  return files;
}

/** An esbuild plugin that bundles these texts in place of the files on disk. */
export const standingIn = (files) => ({
  name: 'without-guard',
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const contents = files.get(relative('.', path).replaceAll(sep, '/'));
      return contents === undefined ? undefined : { contents, loader: 'ts' };
    });
  },
});

/** A part of the tree that a caller has been allowed to list or search. The empty path is the top. */
export interface Root {
  path: string;
  scope: 'descendants' | 'exact';
}

export const subtree = (path: string): Root => ({ path, scope: 'descendants' });

/** The path and each folder above it, the top first. */
export const pathsDownTo = (path: string): string[] => [
  '',
  ...path.split('/').map((_, index, segments) => segments.slice(0, index + 1).join('/')),
];

/** A root comes before all that it encloses. */
export const outermostFirst = (a: Root, b: Root): number =>
  a.path === b.path ? Number(a.scope === 'exact') - Number(b.scope === 'exact') : a.path < b.path ? -1 : 1;

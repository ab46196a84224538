import { useState } from 'preact/hooks';

export interface Cursor {
  after: string | undefined;
  page: number;
  forward(next: string): void;
  back(): void;
}

/** A place in a list that the service pages. It returns to the start when the filters change. */
export function useCursor(filters: unknown[]): Cursor {
  const key = JSON.stringify(filters);
  const [state, setState] = useState({ key, trail: [] as string[] });
  const trail = state.key === key ? state.trail : [];
  return {
    after: trail.at(-1),
    page: trail.length,
    forward: (next) => setState({ key, trail: [...trail, next] }),
    back: () => setState({ key, trail: trail.slice(0, -1) }),
  };
}

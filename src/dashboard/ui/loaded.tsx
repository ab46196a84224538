import type { ComponentChildren, VNode } from 'preact';
import { LeaseholdError } from '../../client/index.ts';
import { messageOf } from '../model/faults.ts';
import { timeOfDay } from '../model/format.ts';
import { type Live, refreshAll } from '../state/live.ts';

export function Problem({ error, children }: { error: unknown; children?: ComponentChildren }): VNode {
  const refusal = error instanceof LeaseholdError ? error : undefined;
  return (
    <div class="notice bad" role="alert">
      <p>
        <strong>{messageOf(error)}</strong> {refusal && <code>{refusal.code}</code>}
      </p>
      {children}
    </div>
  );
}

export const Loading = ({ what = 'Loading' }: { what?: string }): VNode => (
  <p class="loading" role="status">
    {what}…
  </p>
);

/** Shows what was read. After a failure the last answer stays on screen, marked with its age. */
export function Loaded<T>({
  live,
  children,
}: {
  live: Live<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  const { data, error, readAtMs } = live;
  return (
    <>
      {error !== undefined && (
        <Problem error={error}>
          <p>
            {readAtMs !== undefined && `Out of date: this was read at ${timeOfDay(readAtMs)}. `}
            <button type="button" class="small" onClick={refreshAll}>
              Try again
            </button>
          </p>
        </Problem>
      )}
      {data === undefined ? error === undefined && <Loading /> : children(data)}
    </>
  );
}

// A list's order is in the address: `sort=Backlog` is smallest first, and `sort=-Backlog` largest first.
import type { VNode } from 'preact';
import { queryValue, setQuery } from '../state/address.ts';

/** What a row is sorted by. Times sort as their text does. A row without a value comes last either way. */
export type SortKey<Row> = (row: Row) => string | number | null | undefined;

/** It puts `w-2` before `w-10`. */
const collator = new Intl.Collator('en', { numeric: true });

export const sortedHead = (): string => queryValue('sort').replace(/^-/, '');

export const directionOf = (head: string): 'ascending' | 'descending' | undefined =>
  sortedHead() !== head ? undefined : queryValue('sort') === head ? 'ascending' : 'descending';

export function sorted<Row>(rows: Row[], by: SortKey<Row> | undefined): Row[] {
  if (!by) return rows;
  const sign = directionOf(sortedHead()) === 'descending' ? -1 : 1;
  return rows.toSorted((one, other) => {
    const [a, b] = [by(one) ?? null, by(other) ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(`${a}`, `${b}`));
  });
}

/** Sorts one way, then the other, and then gives the list its own order back. Figures begin with the largest. */
export function SortButton({ head, isNumeric }: { head: string; isNumeric: boolean }): VNode {
  const turns = isNumeric ? [`-${head}`, head] : [head, `-${head}`];
  const next = turns[turns.indexOf(queryValue('sort')) + 1] ?? '';
  return (
    <button type="button" class="sort" onClick={() => setQuery({ sort: next })}>
      {head}
    </button>
  );
}

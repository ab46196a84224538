import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import { number } from '../model/format.ts';
import type { Cursor } from '../state/cursor.ts';

export const PAGE_ROWS = 50;

export interface Column<Row> {
  head: string;
  cell: (row: Row) => ComponentChildren;
  kind?: 'number' | 'actions';
}

interface Props<Row> {
  rows: Row[];
  columns: Column<Row>[];
  keyOf: (row: Row) => string | number;
  empty: VNode;
  /** If given, each row can be opened to show this. */
  detail?: (row: Row) => ComponentChildren;
  pageRows?: number;
  /** For a list that the service pages. Otherwise the rows are all of it, and are paged here. */
  paged?: { cursor: Cursor; next: string | null };
}

export function Table<Row>({
  rows,
  columns,
  keyOf,
  empty,
  detail,
  paged,
  pageRows = PAGE_ROWS,
}: Props<Row>): VNode {
  const [wanted, setPage] = useState(0);
  const [opened, setOpened] = useState<{ key: string | number; among: Row[] }>();
  const lastPage = Math.max(0, Math.ceil(rows.length / pageRows) - 1);
  const page = Math.min(wanted, lastPage);
  const latest = paged ? rows : rows.slice(page * pageRows, (page + 1) * pageRows);
  // While a row is open, new ones wait: on a busy list they would push it off the page within seconds.
  const shown = opened?.among.map((old) => latest.find((row) => keyOf(row) === keyOf(old)) ?? old) ?? latest;
  const pager = paged ? (
    <CursorPager {...paged} />
  ) : (
    <Pager
      place={`${number(page * pageRows + 1)}–${number(page * pageRows + shown.length)} of ${number(rows.length)}`}
      back={page > 0 ? () => setPage(page - 1) : undefined}
      forward={page < lastPage ? () => setPage(page + 1) : undefined}
    />
  );
  if (shown.length === 0)
    return (
      <>
        {paged?.next ? (
          <p class="footnote">Nothing so far. There is more to look through on the next page.</p>
        ) : (
          empty
        )}
        {pager}
      </>
    );

  const toggle = (row: Row): VNode => (
    <button
      type="button"
      class="small"
      aria-expanded={opened?.key === keyOf(row)}
      onClick={() => setOpened(opened?.key === keyOf(row) ? undefined : { key: keyOf(row), among: shown })}
    >
      Details
    </button>
  );
  const all: Column<Row>[] = detail
    ? [...columns, { head: 'Details', kind: 'actions', cell: toggle }]
    : columns;
  return (
    <>
      <div class="table">
        <table>
          <thead>
            <tr>
              {all.map(({ head, kind }) => (
                <th scope="col" class={kind && `cell-${kind}`}>
                  {kind === 'actions' ? <span class="unseen">{head}</span> : head}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <Fragment key={keyOf(row)}>
                <tr>
                  {all.map(({ head, cell, kind }) => (
                    <td class={kind && `cell-${kind}`} data-head={head}>
                      {cell(row)}
                    </td>
                  ))}
                </tr>
                {opened?.key === keyOf(row) && (
                  <tr class="detail">
                    <td colSpan={all.length}>
                      {detail?.(row)}
                      <small class="muted paused">The list is paused until you close this.</small>
                    </td>
                  </tr>
                )}
              </Fragment>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
    </>
  );
}

function CursorPager({ cursor, next }: { cursor: Cursor; next: string | null }): VNode {
  return (
    <Pager
      place={`Page ${cursor.page + 1}`}
      back={cursor.page > 0 ? () => cursor.back() : undefined}
      forward={next === null ? undefined : () => cursor.forward(next)}
    />
  );
}

function Pager({
  place,
  back,
  forward,
}: {
  place: string;
  back?: () => void;
  forward?: () => void;
}): VNode | null {
  if (!back && !forward) return null;
  return (
    <div class="pager">
      <span class="muted">{place}</span>
      <button type="button" class="small" disabled={!back} onClick={back}>
        Previous
      </button>
      <button type="button" class="small" disabled={!forward} onClick={forward}>
        Next
      </button>
    </div>
  );
}

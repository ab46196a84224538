import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Client, Page } from '../../client/index.ts';
import { number } from '../model/format.ts';
import { queryValue, setQuery } from '../state/address.ts';
import { type Live, type Refresh, useLive } from '../state/live.ts';
import { Loaded } from './loaded.tsx';
import { NoMatch } from './page.tsx';
import { directionOf, SortButton, sorted, sortedHead, type SortKey } from './sorting.tsx';
import { Ago } from './text.tsx';

const PAGE_ROWS = 50;

type Cell<Row> = (row: Row) => ComponentChildren;

/** A `numeric` cell is aligned right. With `by`, the list can be sorted by the column. */
type Column<Row> = Cell<Row> | (({ cell: Cell<Row> } | { numeric: Cell<Row> }) & { by?: SortKey<Row> });

/** Each heading with its column, in order. `Actions` holds buttons. */
export type Columns<Row> = Record<string, Column<Row>>;

/** A column of one figure, which it is sorted by. */
export const figures = <Row,>(by: (row: Row) => number): Column<Row> => ({
  numeric: (row) => number(by(row)),
  by,
});

/** A column of one time, which it is sorted by. */
export const times = <Row,>(by: (row: Row) => string | null): Column<Row> => ({
  cell: (row) => <Ago at={by(row)} />,
  by,
});

const sortKeyOf = <Row,>(column: Column<Row> | undefined): SortKey<Row> | undefined =>
  typeof column === 'object' ? column.by : undefined;

interface Props<Row> {
  columns: Columns<Row>;
  rowKey: keyof Row;
  empty: VNode;
  /** If given, each row can be opened to show this. */
  detail?: Cell<Row>;
  pageRows?: number;
}

interface TableProps<Row> extends Props<Row> {
  filter?: (row: Row) => boolean;
  /** Has the last word on the order, as a tree must. */
  arrange?: (rows: Row[]) => Row[];
}

/** A whole list, which is filtered, sorted and paged here. */
export function Table<Row>(props: TableProps<Row> & { rows: Row[] }): VNode {
  const { rows, columns, filter, empty, pageRows = PAGE_ROWS } = props;
  // Another filter or order is another address, and begins at the first page.
  const [turned, setTurned] = useState({ at: location.hash, page: 0 });
  const wanted = turned.at === location.hash ? turned.page : 0;
  const setPage = (page: number): void => setTurned({ at: location.hash, page });
  const inOrder = sorted(filter ? rows.filter(filter) : rows, sortKeyOf(columns[sortedHead()]));
  const matching = props.arrange?.(inOrder) ?? inOrder;
  const lastPage = Math.max(0, Math.ceil(matching.length / pageRows) - 1);
  const page = Math.min(wanted, lastPage);
  const start = page * pageRows;
  const shown = matching.slice(start, start + pageRows);
  return (
    <>
      <Rows {...props} rows={shown} empty={rows.length > 0 ? <NoMatch /> : empty} />
      <Pager
        place={`${number(start + 1)}–${number(start + shown.length)} of ${number(matching.length)}`}
        back={page > 0 ? () => setPage(page - 1) : undefined}
        forward={page < lastPage ? () => setPage(page + 1) : undefined}
      />
    </>
  );
}

export function LiveTable<Row>({ live, ...table }: TableProps<Row> & { live: Live<Row[]> }): VNode {
  return <Loaded live={live}>{(rows) => <Table {...table} rows={rows} />}</Loaded>;
}

interface PagedProps<Row> extends Props<Row> {
  read: (api: Client, page: { limit: number; after?: string }) => Promise<Page<Row>>;
  /** The values that `read` depends on. When they change, the list returns to its start. */
  inputs: unknown[];
  refresh?: Refresh;
  /** For a page's one list: its place is kept in the address, as the cursors that led there. */
  isInAddress?: boolean;
}

/** A list that the service pages. */
export function PagedTable<Row>({ read, inputs, refresh, isInAddress, ...table }: PagedProps<Row>): VNode {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState({ key, cursors: [] as string[] });
  const remembered = state.key === key ? state.cursors : [];
  const cursors = isInAddress ? queryValue('after').split('-').filter(Boolean) : remembered;
  const turnTo = (cursors: string[]): void =>
    isInAddress ? setQuery({ after: cursors.join('-') }) : setState({ key, cursors });
  const page = { limit: table.pageRows ?? PAGE_ROWS, after: cursors.at(-1) };
  const live = useLive((api) => read(api, page), [inputs, page], refresh);
  const sortKey = sortKeyOf(table.columns[sortedHead()]);
  const notYet = <p class="footnote">Nothing so far. There is more to look through on the next page.</p>;
  return (
    <Loaded live={live}>
      {({ items, next }) => (
        <>
          {sortKey && (next !== null || page.after !== undefined) && (
            <p class="notice urgent">
              Only this page is sorted. The list has others, in the service’s order.
            </p>
          )}
          <Rows {...table} rows={sorted(items, sortKey)} empty={next ? notYet : table.empty} />
          <Pager
            place={`Page ${cursors.length + 1}`}
            back={cursors.length > 0 ? () => turnTo(cursors.slice(0, -1)) : undefined}
            forward={next === null ? undefined : () => turnTo([...cursors, next])}
          />
        </>
      )}
    </Loaded>
  );
}

function Rows<Row>({ rows, columns, rowKey, empty, detail }: Props<Row> & { rows: Row[] }): VNode {
  const [opened, setOpened] = useState<{ key: unknown; among: Row[] }>();
  // While a row is open, new ones wait: on a busy list they would push it off the page within seconds.
  const kept = opened?.among.map((old) => rows.find((row) => row[rowKey] === old[rowKey]) ?? old);
  const shown = kept ? sorted(kept, sortKeyOf(columns[sortedHead()])) : rows;
  if (shown.length === 0) return empty;

  const isOpen = (row: Row): boolean => opened?.key === row[rowKey];
  const toggle = (row: Row): VNode => (
    <button
      type="button"
      class="small"
      aria-expanded={isOpen(row)}
      onClick={() => setOpened(isOpen(row) ? undefined : { key: row[rowKey], among: shown })}
    >
      Details
    </button>
  );
  const all = Object.entries<Column<Row>>(detail ? { ...columns, Details: toggle } : columns).map(
    ([head, column]) => {
      if (typeof column === 'function')
        return {
          head,
          cell: column,
          look: head === 'Actions' || column === toggle ? 'cell-actions' : undefined,
        };
      return 'numeric' in column
        ? { head, cell: column.numeric, by: column.by, look: 'cell-number' }
        : { head, ...column };
    },
  );
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {all.map(({ head, look, by }) => (
              <th scope="col" class={look} aria-sort={by && directionOf(head)}>
                {by ? (
                  <SortButton head={head} isNumeric={look === 'cell-number'} />
                ) : (
                  <span class={look === 'cell-actions' ? 'sr-only' : undefined}>{head}</span>
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <Fragment key={row[rowKey]}>
              <tr>
                {all.map(({ head, cell, look }) => (
                  <td class={look} data-head={head}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
              {isOpen(row) && (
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
  );
}

function Pager(props: { place: string; back?: () => void; forward?: () => void }): VNode | null {
  const { place, back, forward } = props;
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

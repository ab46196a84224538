import { type Page, type PageQuery, refuseField } from '../../src/contract/operation.ts';
import type { Database } from './database.ts';

/** The row number in a cursor, or 0 for the first page. */
export function rowAfter({ after = '0' }: Pick<PageQuery, 'after'>): number {
  if (/^\d{1,15}$/.test(after)) return Number(after);
  return refuseField('after', 'is not the "next" of an earlier page');
}

/** Makes a page from a query for `limit + 1` rows: the extra one only says that there is more. */
export function toPage<Row, Item>(
  rows: Row[],
  limit: number,
  cursor: keyof Row,
  itemOf: (row: Row) => Item,
): Page<Item> {
  const shown = rows.slice(0, limit);
  const last = shown.at(-1);
  return { items: shown.map(itemOf), next: rows.length > limit && last ? String(last[cursor]) : null };
}

/** A page of the rows that match, in the order of their column `n`. */
export function pageByRow<Row, Item>(
  db: Database,
  select: string,
  { after, limit, order = 'asc' }: PageQuery & { order?: 'asc' | 'desc' },
  itemOf: (row: Row) => Item,
  ...filters: Filter[]
): Page<Item> {
  const [clause, ...bindings] = where(onward('n', { after, order }), ...filters);
  const query = `${select} WHERE ${clause} ORDER BY n ${order} LIMIT ?`;
  return toPage(db.all<Row & { n: number }>(query, ...bindings, limit + 1), limit, 'n', itemOf);
}

export type Filter = [condition: string, ...bindings: (SqlStorageValue | undefined)[]];

/** Matches the rows that come after a page's cursor, in the order asked. */
export function onward(column: string, { after, order }: { after?: string; order: 'asc' | 'desc' }): Filter {
  return [
    `${column} ${order === 'asc' ? '>' : '<'} ?`,
    after === undefined ? undefined : rowAfter({ after }),
  ];
}

/** A WHERE clause and its bindings, from the filters whose values were given. */
export function where(...filters: Filter[]): [clause: string, ...bindings: SqlStorageValue[]] {
  const given = filters.filter((filter) => !filter.includes(undefined));
  const clause = given.map(([condition]) => `(${condition})`).join(' AND ');
  return [clause || 'TRUE', ...given.flatMap(([, ...bindings]) => bindings as SqlStorageValue[])];
}

/** Matches what either filter does. */
export const either = ([a, ...ofA]: Filter, [b, ...ofB]: Filter): Filter => [
  `(${a}) OR (${b})`,
  ...ofA,
  ...ofB,
];

/** Matches an agent and all that it spawned. Their ids continue with ".", which sorts just before "/". */
export const inFamily = (column: string, agent: string): Filter => [
  `${column} = ? OR (${column} > ? AND ${column} < ?)`,
  agent,
  `${agent}.`,
  `${agent}/`,
];

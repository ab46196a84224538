import type { Capability, Refusal } from '../client/index.ts';
import { type Rule, ruleText } from '../contract/rules.ts';
import { escapeText } from './terminal.ts';

/** A longer cell is shown whole, and pushes only its own row out of line. */
const WIDEST_COLUMN = 48;

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

export const kebab = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** The form in which commands take a capability. */
export const capabilityText = ({ resource, actions, scope }: Capability): string =>
  `${resource}:${actions.join(',')}${scope === 'exact' ? ':exact' : ''}`;

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A value on one line. */
export function inline(value: unknown): string {
  if (value === null || value === undefined) return '-';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(inline).join(' ') || '-';
  if (!isRecord(value)) return JSON.stringify(value);
  if ('resource' in value && 'actions' in value) return capabilityText(value as Capability);
  if ('otherwise' in value) return `[${ruleText(value as Rule)}]`;
  const fields = Object.entries(value).filter(([, each]) => each !== null);
  return inline(fields.map(([name, each]) => `${name}=${inline(each)}`));
}

export function aligned(rows: unknown[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => escapeText(inline(cell))));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((most, row) => Math.max(most, Math.min(row[column]?.length ?? 0, WIDEST_COLUMN)), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function table<Item>(items: Item[], ...columns: (keyof Item & string)[]): string[] {
  if (items.length === 0) return ['None.'];
  const headings = columns.map((name) => kebab(name).toUpperCase());
  return aligned([headings, ...items.map((item) => columns.map((name) => item[name]))]);
}

/** What agents and upstreams wrote has a shape of its own, which only JSON keeps. */
const FREE_FORM = ['payload', 'reply', 'outcome'];

/** One field a line. */
export const details = (answer: object): string[] =>
  aligned(
    Object.entries(answer).map(([name, value]: [string, unknown]) => [
      name,
      FREE_FORM.includes(name) && value !== null ? JSON.stringify(value) : value,
    ]),
  );

/** Hints speak of details, so those are shown, less the fields that the message has named already. */
export function refusalLines({ code, message, hint, details }: Refusal): string[] {
  const { fields: _named, ...rest } = details;
  const facts = aligned(Object.entries(rest).map(([name, value]) => [`  ${name}`, value]));
  return [`${code}: ${message}`, ...facts, hint];
}

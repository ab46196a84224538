// What a person reads before deciding an approval, in the command line and the dashboard alike.
import type { Approval } from '../contract/approvals.ts';
import { keysOf } from '../contract/rules.ts';
import { reveal } from './review.ts';

export interface ArgumentLine {
  depth: number;
  /** A key or an index, and its value unless the lines below hold that. Nothing in it is invisible. */
  text: string;
  /** Whether it made a rule ask. */
  isOffending: boolean;
}

const TOKEN = /"(?:[^"\\]|\\.)*"(:)?|[^{}[\],"]+/g;

/** Parses JSON with each scalar left as its own text, so that no long integer is rounded. */
const parseVerbatim = (json: string): object =>
  JSON.parse(json.replace(TOKEN, (token, colon) => (colon ? token : JSON.stringify(token)))) as object;

function linesOf(value: object, offending: string[][], depth: number): ArgumentLine[] {
  const label = (key: string): string =>
    Array.isArray(value) ? `[${key}]` : /^[\w$-]+$/.test(key) ? key : reveal(JSON.stringify(key));
  const missing = offending.flatMap(([key]) =>
    key === undefined || Object.hasOwn(value, key)
      ? []
      : { depth, text: `${label(key)} is missing`, isOffending: true },
  );
  const present = Object.entries(value).flatMap(([key, member]: [string, string | object]) => {
    const below = offending.filter(([first]) => first === key).map((keys) => keys.slice(1));
    const line = { depth, isOffending: below.some((keys) => keys.length === 0) };
    if (typeof member === 'string') return { ...line, text: `${label(key)}: ${reveal(member)}` };
    const inner = linesOf(member, below, depth + 1);
    return [
      { ...line, text: `${label(key)}:${inner.length > 0 ? '' : ` ${JSON.stringify(member)}`}` },
      ...inner,
    ];
  });
  return [...missing, ...present];
}

/** Null once the arguments are erased, and for a key that may not read them. */
export const argumentLines = ({ argumentsText, offending }: Approval): ArgumentLine[] | null =>
  argumentsText === null ? null : linesOf(parseVerbatim(argumentsText), offending.map(keysOf), 0);

// Ways of saving or typing a file that look the same as the plain one, and mean the same.
import { type Document, visit } from 'yaml';

/** Without this, a name pasted from a web page would be another grant than the one that an owner revoked. */
export const plainText = (text: string): string =>
  text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ').normalize('NFC');

const TIMES: unknown[] = ['notBefore', 'expiresAt'];
const NUMBERS: unknown[] = [
  'maxUses',
  'budget',
  'delegationDepth',
  'perExchange',
  'timeoutSeconds',
  'min',
  'max',
  'maxLength',
  'waitSeconds',
  'uses',
  'seconds',
];
const SWITCHES: unknown[] = ['pin', 'checkArguments', 'identify', 'declareRoots', 'optional', 'readOnly'];

/** A reviver. An empty constraint stays a fault, since leaving it out would give more. */
export function plainValue(field: unknown, value: unknown): unknown {
  if (field === 'description') return value ?? undefined;
  if (typeof value !== 'string') return value;
  if (NUMBERS.includes(field) && /^\d+$/.test(value)) return Number(value);
  if (SWITCHES.includes(field) && /^(true|yes|on|false|no|off)$/i.test(value))
    return /^(t|y|on)/i.test(value);
  if (!TIMES.includes(field)) return value;
  return value.replace(/^(\d{4}-\d\d-\d\d) /, '$1T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2');
}

/** A rule that named a long id would otherwise name the nearest double, which is another's id. */
export function keepLongIntegers(document: Document): void {
  visit(document, {
    Scalar(_, scalar) {
      const { value, source = '' } = scalar;
      if (typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source))
        scalar.value = { $integer: source };
    },
  });
}

/** Names what the parser would report only as a bad key. */
export function strayText(rest: string): string | undefined {
  if (rest.startsWith('```')) return 'is a Markdown fence. Remove it';
  return /^\/[/*]/.test(rest) ? 'is a comment of another language. Start it with #' : undefined;
}

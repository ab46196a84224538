// How values are typed on a command line. The contract checks them afterwards.
import { InvalidArgumentError } from 'commander';

export const CAPABILITY_FORM = 'RESOURCE:ACTION[,ACTION][:exact], such as files/Docs:read,list';

/** Read from the right, since a path may hold colons. */
export function readCapability(text: string): object | undefined {
  const scope = /:(exact|descendants)$/.exec(text)?.[1];
  const [, resource, actions] =
    /^(.+):([^:/]+)$/s.exec(scope ? text.slice(0, -scope.length - 1) : text) ?? [];
  if (resource === undefined || actions === undefined) return undefined;
  return { resource, actions: actions.split(',').map((action) => action.trim()), ...(scope && { scope }) };
}

export function capability(text: string): object {
  const read = readCapability(text);
  if (read) return read;
  throw new InvalidArgumentError(`It must be ${CAPABILITY_FORM}.`);
}

export function number(text: string): number {
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a number.');
}

export const wholeNumber =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };

const UNITS_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A span such as `2h` becomes a time that far from now. Anything else is left as it is. */
export const time =
  (direction: 'ago' | 'ahead') =>
  (text: string): string => {
    const [, amount, unit] = /^(\d{1,7})([smhd])$/.exec(text) ?? [];
    if (unit === undefined) return text;
    const spanMs = Number(amount) * UNITS_MS[unit as keyof typeof UNITS_MS];
    return new Date(Date.now() + (direction === 'ago' ? -spanMs : spanMs)).toISOString();
  };

/** For an argument or an option that may be given several times. */
export const several =
  <Value>(parse: (text: string) => Value) =>
  (text: string, earlier: Value[] = []): Value[] => [...earlier, parse(text)];

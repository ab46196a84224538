// How values are typed on a command line. The contract checks them afterwards.
import { unescape } from 'node:querystring';
import { InvalidArgumentError } from 'commander';

export const CAPABILITY_FORM = 'RESOURCE:ACTION[,ACTION][:exact], such as files/Docs:read,list';

export const RESOURCE_FORMS =
  'There are messages/AGENT:send,reply, files/PATH:list,read,search,write,delete, tools/UPSTREAM/TOOL:call, resources/UPSTREAM:read, prompts/UPSTREAM/PROMPT:get and agents:spawn.';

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

/** An upstream chose the name, and an owner will paste this into a shell, so only plain characters are left. */
export function toolArgument(name: string, digest: string): string {
  const escape = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return `${encodeURIComponent(name).replace(/^-|[!'()*~]/g, escape)}@${digest}`;
}

export function toolDigest(text: string): { name: string; digest: string } {
  const [, name, digest] = /^(.+)@([0-9a-f]{64})$/s.exec(text) ?? [];
  if (name !== undefined && digest !== undefined) return { name: unescape(name), digest };
  throw new InvalidArgumentError(
    'It must be NAME@DIGEST. Leave it out to see what changed, with its digest.',
  );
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

export const QUOTA_FORM = 'uses, budget or both within a span, such as uses=50/1h or uses=50,budget=200/1d';

export function quota(text: string): object {
  const [, amounts, span, unit] = /^((?:(?:uses|budget)=\d+,?){1,2})\/(\d+)([smhd])$/.exec(text) ?? [];
  if (amounts === undefined) throw new InvalidArgumentError(`It must be ${QUOTA_FORM}.`);
  const named = Array.from(
    amounts.matchAll(/(\w+?)=(\d+)/g),
    ([, name = '', amount]) => [name, Number(amount)] as const,
  );
  return {
    ...Object.fromEntries(named),
    seconds: (Number(span) * UNITS_MS[unit as keyof typeof UNITS_MS]) / 1000,
  };
}

/** A long integer would be rounded on its way, and so stand for another. */
export function json(text: string): unknown {
  try {
    return JSON.parse(text, (_key, value: unknown) => {
      if (Number.isInteger(value) && !Number.isSafeInteger(value))
        throw new Error(
          'an integer is too long to keep its digits. In a rule, write {"$integer": "<digits>"}',
        );
      return value;
    });
  } catch (thrown) {
    throw new InvalidArgumentError(`It must be JSON: ${(thrown as Error).message}.`);
  }
}

/** For an argument or an option that may be given several times. */
export const several =
  <Value>(parse: (text: string) => Value) =>
  (text: string, earlier: Value[] = []): Value[] => [...earlier, parse(text)];
